"""One engine for three users: who a job is, what it is held to, and what one user cannot do to another."""

import configparser
import contextlib
import json
import os
import signal
import socket
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from harness import is_alive, parent_of, until
from server import people, server  # noqa: F401

CHECKOUT = Path(__file__).resolve().parents[2]
DENIED = "Access/permission denied"
AWAIT = "until [ -e go ]; do sleep 0.05; done"
NODE = "NodeName=localhost CPUs=4 RealMemory=4000"
PARTITION = "KillWait=1\nDefMemPerCPU=200\nPartitionName=main Nodes=ALL Default=YES\n"


@pytest.fixture
def site(server):  # noqa: F811
    server.root.configure(f"{NODE}\n{PARTITION}")
    return server


def wrap(user, body, options=""):
    return user.submit(f'{options} --wrap "$BODY"', env={"BODY": body})


def output(user, body, options=""):
    job = wrap(user, body, options)
    user.finish(job)
    return user.read(f"slurm-{job}.out").strip()


def running(user, body=AWAIT, options=""):
    job = wrap(user, f"echo $$ >pid.$SLURM_JOB_ID; {body}", options)
    return job, int(user.line(f"pid.{job}"))


def refusal(user, command):
    done = user.sh(command, check=False)
    assert done.returncode != 0, done.stdout
    return done.stderr


def test_a_job_is_its_owner_with_their_groups_whatever_the_environment_says(site):
    ann, bo = site.start().ann, site.bo
    for user in (ann, bo):
        user.env |= {"USER": "root", "LOGNAME": "root", "SLURM_JOB_UID": "0", "SUDO_USER": "root"}
    probe = "grep -E '^(Uid|Gid|CapPrm|CapEff)' /proc/self/status | cut -f2-; id -Gn"
    for user, groups in ((ann, {ann.name, site.video}), (bo, {bo.name})):
        for said in (output(user, probe), user.out(f'srun sh -c "{probe}"')):
            uids, gids, permitted, effective, names = said.splitlines()
            assert set(uids.split()) == set(gids.split()) == {str(user.uid)}
            assert int(permitted, 16) == int(effective, 16) == 0
            assert set(names.split()) == groups
    assert site.cy.out("sacct -anXP -o user").split() == [ann.name, ann.name, bo.name, bo.name]


@pytest.mark.parametrize("option", ["--output", "--error", "--input"])
@pytest.mark.parametrize("by_link", [False, True], ids=["directly", "by a link"])
def test_a_file_that_only_root_may_use_is_not_opened_for_a_job(site, option, by_link):
    secret = site.start().root.write("secret", "root's own\n")
    secret.chmod(0o660)
    site.ann.sh(f"ln -s {secret} link")
    named = "link" if by_link else secret
    job = site.ann.finish(wrap(site.ann, "cat; echo overwritten; echo overwritten >&2", f"{option}={named}"))
    assert job["state"] == "FAILED" and "Permission denied" in job["explanation"]
    assert "Permission denied" in refusal(site.ann, f"srun {option}={named} cat")
    assert secret.read_text() == "root's own\n"
    assert "root's own" not in site.root.sh(f"stoker logs {job['id']}", check=False).stdout


def test_a_job_makes_no_folder_and_enters_none_that_its_owner_could_not(site):
    closed = site.start().root.mkdir("closed")
    closed.chmod(0o700)
    assert site.ann.finish(wrap(site.ann, "true", f"-o {closed}/new/log"))["state"] == "FAILED"
    site.ann.finish(wrap(site.ann, "pwd", f"--chdir={closed} -o {site.ann.folder}/log"))
    assert site.ann.read("log").endswith("\n/tmp\n")
    assert list(closed.iterdir()) == []


def test_root_does_not_follow_a_link_that_has_taken_a_logs_place(site):
    secret = site.start().root.write("secret", "root's own\n")
    job = site.ann.finish(wrap(site.ann, "echo mine"))["id"]
    assert site.root.out(f"stoker logs {job}") == "mine"
    site.ann.sh(f"ln -sf {secret} slurm-{job}.out")
    assert "is not a file of the owner" in refusal(site.root, f"stoker logs {job}")


def test_only_the_owner_or_root_may_steer_or_enter_a_job(site):
    ann, bo = site.start().ann, site.bo
    job, shell = running(ann)
    held = wrap(ann, "true", "--hold --array=1-3")
    for command in [
        f"scancel {job}",
        f"scancel --signal=USR1 {job}",
        f"scancel {held}_2",
        f"stoker cancel {job}",
        f"scontrol hold {job}",
        f"scontrol release {held}",
        f"scontrol requeue {job}",
        f"scontrol update job={job} name=mine",
        f"srun --jobid={job} --overlap id",
        f"stoker shell {job} -- id",
    ]:
        assert DENIED in refusal(bo, command), command
    assert bo.sh(f"scancel --user={ann.name}", check=False).returncode == 210
    assert bo.sh("scancel --state=PENDING").stderr == ""
    assert bo.out("squeue -ho '%i %T %j'").splitlines() == [f"{held}_[1-3] PENDING wrap", f"{job} RUNNING wrap"]
    assert site.root.out(f"stoker shell {job} -- id -un") == ann.out(f"stoker shell {job} -- id -un") == ann.name
    site.root.sh(f"scancel {job}")
    assert ann.finish(job)["state"] == "CANCELLED" and not is_alive(shell)


def test_only_the_owner_or_root_may_read_a_script_an_environment_or_a_log(site):
    ann, bo = site.start().ann, site.bo
    ann.env["TOKEN"] = "hunter-env"
    body = f"srun -o step.out echo hunter-step; echo hunter-log; {AWAIT}"
    job, shell = running(ann, body, "--export=ALL,A=hunter-flag")
    until(lambda: "hunter-log" in ann.out(f"stoker logs {job}"), "the log")
    for user in (ann, site.root):
        assert "hunter-log" in user.out(f"scontrol write batch_script {job} -")
    assert "hunter-flag" in ann.out(f"sacct -Pj {job} -o SubmitLine")
    for command in (f"scontrol write batch_script {job} -", f"stoker logs {job}"):
        assert DENIED in refusal(bo, command)
    everything = bo.sh(
        f"""sacct -aPj {job} -o ALL; scontrol -d show job {job}; scontrol show step; squeue -o %all; stoker top -a {job}
        for verb in why report jobs; do stoker $verb --json {job}; done
        grep -rs hunter {site.home} {ann.folder} /proc/{shell}/environ /proc/{parent_of(shell)}/environ""",
        check=False,
    )
    assert ann.name in everything.stdout and "hunter" not in everything.stdout + everything.stderr


def test_what_is_for_administrators_is_refused_to_the_owner_too(site):
    ann = site.start().ann
    job, shell = running(ann, options="-t 10")
    waiting = wrap(ann, "true", "--begin=now+1hour")
    site.root.sh(f"scontrol hold {waiting}")
    for command in [
        f"scontrol update job={job} TimeLimit=20",
        f"scontrol update job={waiting} Nice=-5",
        f"scontrol suspend {job}",
        f"scontrol release {waiting}",
        f"scontrol uhold {waiting}",
        "sbatch --nice=-1 --wrap true",
        "scontrol update node=localhost state=drain reason=mine",
        "scontrol reconfigure",
        "stoker engine stop",
    ]:
        assert DENIED in refusal(ann, command), command
    assert "not permitted" in refusal(ann, f"kill -STOP {parent_of(shell)}")
    ann.sh(f"scontrol update job={job} TimeLimit=5")
    site.root.sh(f"scontrol update job={job} TimeLimit=+25")
    assert ann.job(job)["time_limit_s"] == 1800


def test_commands_without_a_job_mean_the_callers_own(site):
    site.start().ann.finish(wrap(site.ann, "echo hers"))
    site.bo.finish(wrap(site.bo, "echo his"))
    assert (site.ann.out("stoker logs"), site.bo.out("stoker logs")) == ("hers", "his")
    assert json.loads(site.cy.out("stoker jobs --json"))["jobs"] == []


def test_the_mail_program_runs_as_the_owner(site):
    mail = site.root.write("mail", '#!/bin/sh\nid -un >"$3"\n')
    site.root.configure(f"MailProg={mail}\n{NODE}\n{PARTITION}")
    wrap(site.start().ann, "true", f"--mail-type=END --mail-user={site.ann.folder}/letter")
    assert site.ann.line("letter") == site.ann.name


def test_a_job_cannot_open_a_gpu_that_it_was_not_given(site):
    devices = site.root.mkdir("dev")
    os.mknod(devices / "gpu0", stat.S_IFCHR, os.makedev(1, 5))
    os.mknod(devices / "gpu1", stat.S_IFCHR, os.makedev(1, 5))
    (devices / "gpu2").touch()
    for device in devices.iterdir():
        device.chmod(0o666)
    site.root.configure(f"GresTypes=gpu\n{NODE} Gres=gpu:3\n{PARTITION}")
    site.root.write("home/gres.conf", f"Name=gpu File={devices}/gpu[0-2]\n")
    probe = f"for n in 0 1 2; do CUDA_VISIBLE_DEVICES=0,1,2 head -c0 {devices}/gpu$n 2>/dev/null && printf $n; done"
    site.start().root.write("probe", f'#!/bin/sh\n{probe}; echo ":$CUDA_VISIBLE_DEVICES:$SLURM_JOB_GPUS"\n')
    probe = site.root.folder / "probe"
    assert site.bo.out(str(probe)) == "012::"
    running(site.ann, options="--gpus=1")
    assert output(site.bo, f"{probe}; srun {probe}", "--gpus=1").split() == ["1:0:1"] * 2
    assert output(site.bo, str(probe), "--gpus=2") == "12:0,1:1,2"
    assert output(site.cy, str(probe)) == "::"
    undo = f"umount {devices}/gpu0; mkdir d; mount --bind {devices} d; head -c0 d/gpu0 && echo opened; {probe}"
    assert output(site.cy, f"unshare -rm sh -c '{undo}' 2>/dev/null") == "::"


GREEDY = "python3 -c 'import time; held = b\"x\" * (300 << 20); time.sleep(600)'"


def test_a_job_that_exceeds_its_memory_ends_out_of_memory_and_others_go_on(site):
    neighbour, _ = running(site.start().bo)
    job = site.ann.finish(wrap(site.ann, f"srun {GREEDY}; echo after", "--mem=100M --acctg-freq=0"))
    assert job["state"] == "OUT_OF_MEMORY" and "had 100 MiB" in job["explanation"]
    assert "DUE TO MEMORY LIMIT" in site.ann.read(f"slurm-{job['id']}.out")
    assert set(site.ann.out(f"sacct -nPj {job['id']} -o state").split()) == {"OUT_OF_MEMORY"}
    assert json.loads(site.ann.out(f"stoker why --json {job['id']}"))["signature"] == "host-memory"
    assert "DUE TO MEMORY LIMIT" in refusal(site.cy, f"srun --mem=100M {GREEDY}")
    assert site.bo.job(neighbour)["state"] == "RUNNING"


def test_pages_that_are_shared_or_of_files_do_not_count_against_the_memory(site):
    site.start().ann.write(
        "share.py",
        "import mmap, os, time\nopen('data', 'wb').truncate(300 << 20)\n"
        "data = mmap.mmap(os.open('data', os.O_RDONLY), 0, prot=mmap.PROT_READ)\ndata[::4096]\n"
        "held = b'x' * (60 << 20)\nos.fork()\nos.fork()\ntime.sleep(1.5)\n",
    )
    assert site.ann.finish(wrap(site.ann, "python3 share.py", "--mem=150M"))["state"] == "COMPLETED"


def test_a_private_engine_ends_a_job_for_its_memory_only_when_told_to(box):
    box.configure(f"JobAcctGatherParams=OverMemoryKill\n{NODE}\n{PARTITION}")
    assert box.finish(wrap(box, GREEDY, "--mem=100M"))["state"] == "OUT_OF_MEMORY"
    box.configure(f"{NODE}\n{PARTITION}")
    box.sh("scontrol reconfigure")
    assert box.finish(wrap(box, GREEDY.replace("600", "1"), "--mem=100M"))["state"] == "COMPLETED"


def test_a_job_is_put_back_on_its_cpus(server):  # noqa: F811
    _, shell = running(server.start().ann, f"{AWAIT}; taskset -cp 0-1023 $$; sleep 600", "-c1")
    given = os.sched_getaffinity(shell)
    assert len(given) == 1 < len(os.sched_getaffinity(0))
    server.ann.write("go", "")
    until(lambda: "new affinity" in server.ann.read("slurm-1.out"), "taskset")
    until(lambda: os.sched_getaffinity(shell) == given, "its own CPU alone")


def test_a_service_limits_jobs_in_the_cgroup_that_it_was_given(site):
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].partition("\n")[0].lstrip("/")
    unit = site.root.mkdir(Path("sys/fs/cgroup") / own)
    (unit / "cgroup.controllers").write_text("cpuset cpu io memory pids\n")
    job, shell = running(site.start("--service").ann, "exec sleep 600", "--mem=100M")
    assert (unit / "engine/cgroup.procs").read_text() == str(site.engine.pid)
    assert (unit / "cgroup.subtree_control").read_text() == "+cpuset +memory"
    limits = {path.name: path.read_text() for path in (unit / f"job-{job}").iterdir()}
    assert (limits["cgroup.procs"], limits["memory.max"]) == (str(shell), str(100 << 20))
    assert {int(cpu) for cpu in limits["cpuset.cpus"].split(",")} == os.sched_getaffinity(shell)
    (unit / f"job-{job}/memory.events").write_text("low 0\nmax 7\noom 1\noom_kill 1\n")
    os.kill(shell, signal.SIGKILL)
    assert site.ann.finish(job)["state"] == "OUT_OF_MEMORY"


def test_prolog_epilog_and_scratch_are_roots_work_around_the_job(site):
    notes, scratch = site.root.folder / "notes", site.root.folder / "scratch"
    facts = "$SLURM_SCRIPT_CONTEXT $(id -u):$(id -G) $SLURM_JOB_USER $PLANTED $SLURM_JOB_EXIT_CODE2"
    note = f"#!/bin/sh\necho {facts} >>{notes}\n"
    hook, precious = site.root.write("hook", note), site.root.write("precious/file", "kept")
    site.root.configure(f"Prolog={hook}\nEpilog={hook}\n{NODE}\n{PARTITION}")
    site.root.write("home/stoker.conf", f"JobScratch={scratch}\n")
    site.start().ann.env["PLANTED"] = "by the user"
    litter = f"cd $TMPDIR; mkdir -p a/b; ln -s {precious.parent} a/b/l; chmod 0 a/b a"
    body = f"{litter}; srun stat -c '%n %U %a' $LOCAL_SCRATCH"
    assert output(site.ann, f"{body}; exit 3") == f"{scratch}/1 {site.ann.name} 700"
    assert notes.read_text() == f"prolog_slurmd 0:0 {site.ann.name}\nepilog_slurmd 0:0 {site.ann.name} 3:0\n"
    assert list(scratch.iterdir()) == [] and precious.read_text() == "kept"
    job, shell = running(site.ann, f"touch $TMPDIR/left; {AWAIT}")
    os.kill(parent_of(shell), signal.SIGKILL)
    assert site.ann.finish(job)["state"] == "NODE_FAIL"
    until(lambda: list(scratch.iterdir()) == [], "the lost job's scratch folder to go")


@pytest.mark.parametrize("hook, state", [("Prolog", "PENDING"), ("Epilog", "COMPLETED")])
def test_a_hook_that_fails_drains_the_node_and_loses_no_job(box, hook, state):
    script = box.write("hook", f"#!/bin/sh\n[ -e {box.folder}/mended ] || {{ echo no disk >&2; exit 4; }}\n")
    box.configure(f"{hook}={script}\n{NODE}\n{PARTITION}")
    job = wrap(box, "echo ran")
    until(lambda: "exited with 4: no disk" in box.out("sinfo -hR -o %E"), "the drain")
    box.kill_engine()
    assert (box.job(job)["state"], box.out("sinfo -ho %T")) == (state, "drained")
    box.sh(f"touch mended; scontrol update node=localhost state=resume; scontrol release {job} || true")
    assert box.finish(job)["state"] == "COMPLETED" and box.read(f"slurm-{job}.out") == "ran\n"


FLOOD = """
import resource, socket, struct, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
request, idle, talkers = bytes.fromhex(sys.argv[2]), [], []
def connect():
    caller = socket.socket(socket.AF_UNIX)
    caller.connect(sys.argv[1])
    caller.setblocking(False)
    return caller
talkers = [connect() for _ in range(50)]
idle = [connect() for _ in range(1100)]
print("flooding", flush=True)
while True:
    for i, talker in enumerate(talkers):
        try:
            talker.send(request * 1000)
        except BlockingIOError:
            pass
        except OSError:
            talkers[i] = connect()
"""


def first_request(user, command):
    """What the command sends to an engine."""
    state = user.mkdir("decoy")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{state}/engine.sock")
        os.chmod(f"{state}/engine.sock", 0o666)
        listener.listen()
        client = user.start(command, env={"STOKER_ENGINE": str(state), "STOKER_HOME": ""})
        with listener.accept()[0] as connection:
            header = connection.recv(6, socket.MSG_WAITALL)
            request = header + connection.recv(struct.unpack("<I", header[:4])[0], socket.MSG_WAITALL)
            client.kill()
    (state / "engine.sock").unlink()
    return request


def test_a_flood_of_the_socket_shuts_out_only_its_sender(site):
    site.start().cy.write("flood.py", FLOOD)
    flood = site.cy.start(f"python3 flood.py {site.state}/engine.sock {first_request(site.cy, 'squeue').hex()}")
    assert flood.stdout.readline() == "flooding\n"
    assert [output(user, "echo served") for user in (site.ann, site.bo)] == ["served"] * 2
    assert flood.poll() is None
    flood.kill()
    until(lambda: site.cy.sh("squeue", check=False).returncode == 0, "the sender to be let in again")


def test_a_flood_of_the_queue_leaves_room_for_others(site):
    site.root.configure(f"MaxJobCount=20\n{NODE}\n{PARTITION}")
    flood = site.start().cy.sh("while sbatch --hold --wrap true; do :; done")
    assert len(flood.stdout.splitlines()) == 10 and "are for others" in flood.stderr
    assert output(site.ann, "echo served") == "served"
    site.cy.sh("scancel --me; sbatch --hold --wrap true")


def test_no_damaged_request_stops_the_engine(site):
    options = "--hold -N1 -n2 -c1 --ntasks-per-node=2 --mem=9M -t 5 --array=1-9:2%2 --export=NONE -d singleton"
    sbatch = "env -i STOKER_ENGINE=$STOKER_ENGINE $(which sbatch)"
    request = first_request(site.start().root, f"{sbatch} {options} --wrap true")
    for position in range(6, min(len(request), 400)):
        for byte in (0, 1, 0x7F):
            with socket.socket(socket.AF_UNIX) as caller, contextlib.suppress(OSError):
                caller.connect(f"{site.state}/engine.sock")
                caller.sendall(request[:position] + bytes([byte]) + request[position + 1 :])
                caller.recv(1)
    assert site.engine.poll() is None
    assert len(site.ann.out("squeue -h").splitlines()) > 100


def test_a_restart_stops_no_job_and_no_private_engine_steps_in(site):
    job, shell = running(site.start().ann)
    site.stop()
    asking = site.bo.start("squeue -ho %T")
    assert is_alive(shell)
    site.start()
    assert asking.communicate()[0] == "RUNNING\n"
    site.ann.write("go", "")
    assert site.ann.finish(job)["state"] == "COMPLETED"


def test_members_find_the_engine_by_themselves_and_rehearse_in_their_own(site):
    """In a mount namespace with an /etc/stoker and a /var/lib of its own."""
    ann = site.ann
    as_ann = f"setpriv --reuid={ann.uid} --regid={ann.uid} --clear-groups env -C {ann.folder} HOME={ann.folder}"
    done = site.root.sh(
        f"""unshare -m bash -ec 'mount -t tmpfs -o mode=755 none /var/lib; unset STOKER_HOME STOKER_ON
        stoker engine serve --system & trap "kill $!" EXIT
        until [ -S /var/lib/stoker/engine/engine.sock ]; do sleep 0.01; done
        {as_ann} srun squeue -ho %u
        {as_ann} stoker run --rehearse -N2 --wrap "srun -N1 -r1 hostname"
        {as_ann} stoker jobs --on own --json | grep -c rehearsal.:.true
        STOKER_ON=own {as_ann} stoker engine stop
        sacct -anXo user%20; trap - EXIT; kill $!; wait; ls /var/lib/stoker/engine | grep -c shared || true'"""
    )
    user, _, rehearsals, owner, marks = done.stdout.split()
    assert (user, rehearsals, owner, marks) == (ann.name, "1", ann.name, "0")
    assert "needs root" in refusal(ann, "stoker engine serve --system")


def test_the_unit_lets_jobs_outlive_the_engine(tree, tmp_path):
    text = (CHECKOUT / "packaging/stoker.service").read_text()
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(text)
    assert (unit["Service"]["KillMode"], unit["Service"]["Delegate"]) == ("process", "yes")
    (tmp_path / "stoker.service").write_text(text.replace("/usr/local/bin", str(tree / "bin")))
    verdict = subprocess.run(["systemd-analyze", "verify", tmp_path / "stoker.service"], capture_output=True, text=True)
    assert verdict.returncode == 0 and "stoker.service" not in verdict.stderr, verdict.stderr
