"""The engine starts once, survives any kill, and gives each job its own submitter's world."""

import os
import random
import signal
import sqlite3
import time

import pytest
from harness import is_alive, parent_of, until

GATE = "until [ -e go ]; do sleep 0.02; done"


def test_twenty_racing_commands_start_one_engine(box):
    box.write("racer.sh", "sbatch --parsable --hold --wrap true; stoker engine status --json | grep pid")
    answers = [racer.communicate() for racer in [box.start("bash racer.sh") for _ in range(20)]]
    assert {errors for _, errors in answers} == {""}
    assert sorted(int(out.split()[0]) for out, _ in answers) == list(range(1, 21))
    assert {out.split()[2] for out, _ in answers} == {f"{box.engine_pid()},"}


def test_killed_again_and_again_it_runs_every_accepted_job_exactly_once(lab):
    jobs_each, pauses = 100, random.Random(1)
    lab.write("job.sh", '#!/bin/sh\necho "$SLURM_JOB_ID $1" >>runs\nsleep 0.0$(($1 % 4))\nexit $(($1 % 7))\n')
    lab.write(
        "stream.sh",
        f"""
        for n in $(seq $1 $(($1 + {jobs_each - 1}))); do
          echo "$(sbatch --parsable -o /dev/null --gpus=2 job.sh $n) $n"; sleep 0.02
        done""",
    )
    streams = [lab.start(f"bash stream.sh {first}") for first in (0, jobs_each)]
    kills = 0
    while any(stream.poll() is None for stream in streams) or kills < 30:
        lab.sh("squeue")
        time.sleep(pauses.uniform(0, 0.03))
        kills += bool(lab.kill_engine())

    answers = [stream.communicate() for stream in streams]
    assert {errors for _, errors in answers} == {""}
    accepted = sorted(line for out, _ in answers for line in out.splitlines())
    assert len(accepted) == 2 * jobs_each
    until(lambda: not lab.out("squeue -h"), "the queue to drain")
    assert sorted(lab.read("runs").splitlines()) == accepted
    codes = [(job, int(n) % 7) for job, n in map(str.split, accepted)]
    expected = [f"{job}|{'FAILED' if code else 'COMPLETED'}|{code}:0" for job, code in codes]
    assert sorted(lab.out("sacct -nPX -o JobID,State,ExitCode").splitlines()) == sorted(expected)
    until(lambda: not list(lab.folder.glob("home/state/*/keepers/*.journal")), "the journals to go")


def test_new_engine_adopts_running_jobs_and_keeps_their_gpus(lab):
    first = lab.submit(f"-p amd --gpus=8 --wrap 'srun true; echo up >up; {GATE}'")
    lab.line("up")
    lab.kill_engine()
    second = lab.submit("-p amd --gpus=1 --wrap true")
    assert lab.job(second)["reason"] == "Resources"
    until(lambda: lab.out(f"sacct -nP -j {first} -o JobID").split() == ["1", "1.batch", "1.0"], "the steps")
    lab.sh(f"scancel {first}")
    assert (lab.finish(first)["state"], lab.finish(second)["state"]) == ("CANCELLED", "COMPLETED")


def test_queue_moves_on_after_a_kill_with_no_command_given(box):
    box.submit(f"--exclusive --wrap 'echo up >up; {GATE}'")
    box.submit("--wrap 'echo ran >ran'")
    box.line("up")
    box.kill_engine()
    box.write("go", "")
    assert box.line("ran") == "ran"


def test_engine_that_a_job_wakes_outlives_that_job(lab):
    other = lab.submit("--wrap 'sleep 1000'")
    waker = lab.submit(f"--wrap 'echo up >up; {GATE}; squeue >/dev/null; stoker engine status --json >woken'")
    lab.line("up")
    lab.kill_engine()
    lab.write("go", "")
    woken = lab.line("woken")
    assert lab.finish(waker)["state"] == "COMPLETED"
    assert f'"pid": {lab.engine_pid()},' in woken and lab.job(other)["state"] == "RUNNING"


def test_stop_leaves_jobs_running_and_stays_stopped(box):
    job = box.submit(f"--wrap 'echo $PPID >keeper; {GATE}; exit 4'")
    keeper = int(box.line("keeper"))
    assert "Running jobs (1) go on" in box.sh("stoker engine stop").stderr
    box.write("go", "")
    until(lambda: not is_alive(keeper), "the keeper to exit")
    assert box.engine_pid() is None
    assert box.job(job)["exit_code"] == 4


# With no limit lower than the first submitter's, the second replaces the engine. Else it lends a spawner.
@pytest.mark.parametrize("lower_than_the_first", ["true", "ulimit -t 9999"])
def test_each_submitter_gets_their_own_umask_limits_and_environment(box, lower_than_the_first):
    box.write(
        "show.sh",
        """#!/bin/bash
        echo "$(umask) $(ulimit -Sn) $(ulimit -Hn) $(ulimit -Ss) $(nice) ${WHO-unset} ${ONLY_A-unset}"
        grep -E 'Sig(Blk|Ign)|Cpus_allowed:' /proc/self/status
        ls /proc/self/fd | xargs; pwd""",
    )
    cpus = box.out("grep Cpus_allowed: /proc/self/status")
    hard, base = box.out("ulimit -Hn"), int(box.out("nice"))
    # The first also starts the engine, with hard limits that an ordinary user can never raise again.
    a = "umask 077; ulimit -n 100; ulimit -Ss 4000; trap '' INT USR1; exec 7</dev/null; export WHO=a ONLY_A=1"
    b = f"umask 002; ulimit -Sn 300; ulimit -Ss 5000; {lower_than_the_first}; export WHO=b; mkdir -p b; cd b"
    show = box.folder / "show.sh"
    box.sh(f"{a}; taskset -c 0 nice -n 5 sbatch -W -o a.log {show}")
    box.sh(f"{b}; sbatch -W -o ../b.log {show}")
    box.sh(f"{a}; nice -n 5 sbatch -W -o again.log {show}")

    clean = ["SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000", cpus, "0 1 2 3"]
    assert box.read("a.log").splitlines() == [f"0077 100 100 4000 {base + 5} a 1", *clean, str(box.folder)]
    assert box.read("b.log").splitlines() == [f"0002 300 {hard} 5000 {base} b unset", *clean, f"{box.folder}/b"]
    assert box.read("again.log") == box.read("a.log")
    assert [(box.folder / log).stat().st_mode & 0o777 for log in ("a.log", "b.log")] == [0o600, 0o664]
    assert box.out(f"{b}; srun {show}").splitlines()[0] == f"0002 300 {hard} 5000 {base} b unset"


def test_engine_keeps_nothing_of_the_shell_that_started_it(box):
    box.sh("squeue 7>held")
    engine = box.engine_pid()
    assert os.readlink(f"/proc/{engine}/cwd") == "/"
    assert not any(os.readlink(f"/proc/{engine}/fd/{fd}").endswith("/held") for fd in os.listdir(f"/proc/{engine}/fd"))
    assert os.getsid(engine) != os.getsid(0)


def test_secrets_are_private_and_gone_when_the_job_ends(box):
    def holders():
        files = (path for path in box.folder.glob("home/**/*") if path.is_file() and not path.is_symlink())
        return [path for path in files if b"hunter2" in path.read_bytes()]

    job = box.submit("--hold --wrap true", env={"TOKEN": "hunter2"})
    assert [path.stat().st_mode & 0o077 for path in holders()] == [0]
    assert "hunter2" not in box.out(f"scontrol -d show job {job}; stoker jobs --json")
    box.sh(f"scontrol release {job}")
    box.finish(job)
    assert holders() == []


def test_processes_of_a_dead_keeper_end_before_its_gpus_are_given_again(lab):
    lab.write("job.sh", "#!/bin/bash\n(env -i setsid sleep 1000 & echo $! >daemon)\necho $$ >shell\nsleep 1000\n")
    first = lab.submit("-p amd --gpus=8 job.sh")
    pids = [int(lab.line(name)) for name in ("shell", "daemon")]
    living = f"cat /proc/{pids[0]}/cmdline /proc/{pids[1]}/cmdline 2>/dev/null; true"
    second = lab.submit(f"-p amd --gpus=1 -o seen --wrap '{living}'")
    os.kill(parent_of(pids[0]), signal.SIGKILL)
    assert lab.finish(first)["state"] == "NODE_FAIL"
    assert lab.finish(second)["state"] == "COMPLETED" and lab.read("seen") == ""


def test_keeper_and_engine_may_die_together(box):
    job = box.submit("--wrap '(setsid sleep 1000 & echo $! >daemon); echo $$ >shell; sleep 1000'")
    pids = [int(box.line(name)) for name in ("shell", "daemon")]
    box.kill_engine()
    os.kill(parent_of(pids[0]), signal.SIGKILL)
    assert box.finish(job)["state"] == "NODE_FAIL"
    assert not any(map(is_alive, pids))


def test_after_a_reboot_a_running_job_fails_and_no_id_is_reused(box):
    job = box.submit("--wrap 'echo $$ >shell; exec sleep 1000'")
    shell = int(box.line("shell"))
    box.kill_engine()
    for pid in (parent_of(shell), shell):
        os.kill(pid, signal.SIGKILL)
    until(lambda: not is_alive(shell))
    ledger = next(box.folder.glob("home/state/*/ledger.db"))
    for journal in ledger.parent.glob("keepers/*.journal"):
        journal.unlink()  # as a power cut may
    with sqlite3.connect(ledger) as database:
        database.execute("UPDATE engine SET boot = 'an earlier one'")
    database.close()
    assert "restarted" in box.finish(job)["explanation"]
    assert box.submit("--wrap true") > 1000


def test_bad_configuration_is_named_and_a_good_one_is_taken_up(box):
    box.configure("NodeName=n CPUs=many\n")
    refusal = box.sh("squeue", check=False)
    assert refusal.returncode == 1 and "slurm.conf:1" in refusal.stderr
    box.configure("NodeName=n CPUs=2\nPartitionName=old Nodes=n Default=YES\n")
    job = box.submit(f"--wrap '{GATE}'")
    box.configure("NodeName=n CPUs=2\nPartitionName=new Nodes=x\n")
    assert box.sh("scontrol reconfigure", check=False).returncode == 1
    assert box.out("sinfo -h -o %R") == "old"
    box.configure("NodeName=n CPUs=2\nPartitionName=new Nodes=n\n")
    assert box.out("scontrol reconfigure; sinfo -h -o '%R %C'") == "new 1/1/0/2"
    assert box.job(job)["state"] == "RUNNING"


def test_works_under_a_path_too_long_for_a_socket(box):
    deep = {"STOKER_HOME": str(box.mkdir("d" * 120 + "/with space"))}
    assert box.out("stoker run --wrap 'srun echo ok'; stoker engine stop", env=deep) == "ok"


def test_starts_through_systemd_where_there_is_one_and_warns_about_lingering(box):
    box.mkdir("run/systemd")
    session = {"XDG_RUNTIME_DIR": str(box.folder / "run")}
    box.write(
        "bin/systemd-run",
        '#!/bin/sh\necho "$@" >"$HOME/asked"\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"\n',
    )
    assert "loginctl enable-linger" in box.sh("squeue; stoker engine stop", env=session).stderr
    assert box.read("asked").startswith("--user --scope")
    box.write("bin/systemd-run", "#!/bin/sh\necho 'Failed to connect to bus' >&2\nexit 1\n")
    assert box.sh("squeue", env=session).stderr == ""


def test_real_gpus_are_found_and_handed_out_one_each(box):
    box.env["FAKE_NVML_GPUS"] = "NVIDIA A100-SXM4-40GB;NVIDIA L4"
    assert box.out("sinfo -h -o %G") == "gpu:a100:1,gpu:l4:1"
    box.submit(f"--gres=gpu:A100:1 --wrap 'echo $CUDA_VISIBLE_DEVICES >first; {GATE}'")
    run = box.sh("stoker run --gpus=1 --wrap 'echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER'")
    assert (box.line("first"), run.stdout) == ("0", "1 PCI_BUS_ID\n")
    assert "1 x NVIDIA L4\n" in run.stderr
    assert box.out("srun sh -c 'echo \"[${CUDA_VISIBLE_DEVICES-unset}]\"'") == "[]"


def test_a_held_gpu_stays_held_when_names_and_numbers_change(box):
    box.env["FAKE_NVML_GPUS"] = "NVIDIA L4;NVIDIA L4;NVIDIA L4"
    first, second = (box.submit("--gpus=1 --mem=1 --wrap 'sleep 1000'") for _ in range(2))
    box.sh(f"scancel {first}")
    box.finish(first)
    box.configure("NodeName=localhost\nPartitionName=renamed Nodes=ALL Default=YES\n")
    box.sh("stoker engine stop; scontrol reconfigure", env={"FAKE_NVML_GPUS": "!15;NVIDIA L4;NVIDIA L4"})
    third = box.submit("--gpus=1 --mem=1 --wrap 'sleep 1000'")
    assert [box.job(job)["gpus"][0]["uuid"][-1] for job in (second, third)] == ["1", "2"]


def test_a_broken_configuration_does_not_lock_out_running_jobs(lab):
    job = lab.submit("--wrap 'sleep 1000'")
    lab.configure("NodeName=n CPUs=many\n")
    assert "slurm.conf:1" in lab.sh(f"stoker engine stop; scancel {job}").stderr
    assert lab.finish(job)["state"] == "CANCELLED"


def test_a_job_that_lost_keeper_and_engine_can_start_the_engine_that_ends_it(box):
    job = box.submit(f"--wrap '(env -i sleep 1000 & echo $! >orphan); echo $$ >shell; {GATE}; squeue; sleep 1000'")
    pids = [int(box.line(name)) for name in ("shell", "orphan")]
    box.kill_engine()
    os.kill(parent_of(pids[0]), signal.SIGKILL)
    box.write("go", "")
    until(lambda: not any(map(is_alive, pids)), "the job's processes to be ended")
    assert box.finish(job)["state"] == "NODE_FAIL"


def test_commands_in_a_job_find_its_engine_without_their_variables(lab):
    assert lab.out("stoker run --wrap 'env -i PATH=$PATH squeue -h -o %i'") == "1"


def test_mail_goes_through_mail_prog(box):
    program = box.write("mail", f'#!/bin/sh\necho "$1|$2|$3|$SLURM_JOB_EXIT_CODE2" >>{box.folder}/mailbox\n')
    box.configure(f"MailProg={program}\nNodeName=localhost\nPartitionName=p Nodes=ALL Default=YES\n")
    box.submit("-J '$(fit)' --mail-type=FAIL --mail-user=me@example.org --wrap 'exit 3'")
    flag, subject, recipient, status = box.line("mailbox").split("|")
    assert (flag, recipient, status) == ("-s", "me@example.org", "3:0")
    assert subject.startswith("Slurm Job_id=1 Name=$(fit) Failed, Run time ") and subject.endswith("FAILED, ExitCode 3")


def test_full_disk_fails_the_submission_and_spares_the_running_job(box):
    if os.geteuid() != 0:
        pytest.skip("mounting a small disk needs root")
    box.write(
        "inside.sh",
        f"""
        export STOKER_HOME=$PWD/small/home
        first=$(sbatch --parsable --wrap '{GATE}; exit 5')
        cat /dev/zero >small/filler
        sbatch --wrap 'echo lost' 2>refusal
        rm small/filler
        touch go
        stoker logs -f "$first"
        sacct -nPX -o State,ExitCode
        stoker engine stop
        """,
    )
    small_disk = "mkdir small; mount -t tmpfs -o size=2m,mode=777 small small"
    done = box.as_root(f"unshare --mount sh -ec '{small_disk}; exec \"$@\"' -", "bash inside.sh")
    assert done.stdout == "FAILED|5:0\n" and "No space left on device" in box.read("refusal")
