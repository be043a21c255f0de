"""Life on a GPU box, against the stand-in for NVML and fake sysfs trees."""

import json
import os
import pwd
import shutil
from pathlib import Path

import pytest
from fake_hardware import mi300x_node, put
from harness import Box, is_alive, until
from pytest import approx
from server import people, server  # noqa: F401

A100 = "NVIDIA A100-SXM4-40GB"
ROOMY = "DefMemPerCPU=100\nNodeName=localhost CPUs=16 RealMemory=8000 {}\nPartitionName=p Nodes=ALL Default=YES {}\n"


class Rig:
    """NVIDIA GPUs whose state a test changes while engines run."""

    def __init__(self, box, count=2, gres="", partition="", **fake):
        self.box = box
        self.env = {
            "FAKE_NVML_GPUS": ";".join([A100] * count),
            "FAKE_NVML_STATE": str(box.folder / "state"),
            "FAKE_NVML_CLOCK": str(box.folder / "clock"),
            "STOKER_SYSFS": box.env["STOKER_SYSFS"],
        } | {f"FAKE_NVML_{name.upper()}": value for name, value in fake.items()}
        box.env |= self.env
        if gres is not None:
            box.configure(ROOMY.format(gres, partition))

    def state(self, *lines):
        put(self.box.folder / "state", "\n".join(lines))


def hold(box, options="--gpus=1", name="job"):
    """A job that writes down its GPUs, and runs until it is cancelled."""
    return box.submit(f"{options} --wrap 'echo $CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES >{name}; exec sleep 1000'")


def end(box, job):
    box.sh(f"scancel {job}")
    box.finish(job)


def state(box, job):
    return box.job(job)["state"]


def why(box, job):
    return json.loads(box.out(f"stoker why --json {job}", check=False))


def withheld(box):
    return json.loads(box.out("stoker gpus --json"))["withheld"]


def outsider(box, name="trainer"):
    shutil.copy("/bin/sleep", box.folder / "bin" / name)
    process = box.start(f"{name} 1000")
    until(lambda: Path(f"/proc/{process.pid}/comm").read_text().strip() == name[:15])
    return process.pid


def user_of(box):
    return pwd.getpwuid(box.uid or os.geteuid()).pw_name


def lookouts(engine):
    children = Path(f"/proc/{engine}/task/{engine}/children").read_text().split()
    names = {pid: Path(f"/proc/{pid}/comm") for pid in children}
    try:
        return [pid for pid, name in names.items() if name.read_text() == "stoker-lookout\n"]
    except OSError:
        return lookouts(engine)


# --- Processes outside the queue


def test_a_gpu_in_use_outside_the_queue_is_named_and_comes_back(box):
    rig = Rig(box)
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "0"
    pid = outsider(box)
    rig.state(f"compute 0 {pid} 3000")
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "1", "the engine had last seen GPU 0 free"

    [gpu] = withheld(box)
    assert (gpu["index"], gpu["cause"]) == (0, "outside-process")
    assert gpu["processes"] == [{"pid": pid, "name": "trainer", "user": user_of(box), "memory_bytes": 3000 << 20}]
    named = f"GPU 0 is in use outside the queue, by process {pid} (trainer) of {user_of(box)}"
    assert named in box.out("stoker gpus") and "1 of 2" in box.out("stoker gpus")

    wide = hold(box, "--gpus=2")
    assert state(box, wide) == "PENDING" and named in why(box, wide)["cause"]
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "1", "it cannot be known when the wide job starts"
    box.sh("sbatch -W --exclusive -o alone --wrap 'printenv CUDA_VISIBLE_DEVICES'")
    assert box.read("alone") == "1\n"
    rig.state()
    assert box.line("job") == "0,1", "with nobody asking the engine"


def test_a_process_that_came_during_a_job_is_seen_before_the_next(box):
    rig = Rig(box, 1)
    first, second = hold(box, name="first"), hold(box, name="second")
    box.line("first")
    rig.state(f"compute 0 {outsider(box)} 3000")
    end(box, first)
    until(lambda: "trainer" in why(box, second)["cause"])
    rig.state()
    assert box.line("second") == "0"


def test_the_desktop_and_the_programs_that_are_named_do_not_count(box):
    rig = Rig(box, 1)
    box.write("home/stoker.conf", "GpuIgnorePrograms=a-long-name-for-a-server\n")
    xorg, window, remote, named = (
        outsider(box, name) for name in ("Xorg", "nautilus", "gnome-remote-desktop-daemon", "a-long-name-for-a-server")
    )
    rig.state(
        f"graphics 0 {xorg} 900",
        f"graphics 0 {window} 40",
        f"compute 0 {window} 40",
        f"compute 0 {remote} 700",
        f"compute 0 {named} 9000",
    )
    assert withheld(box) == [] and box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "0"
    rig.state(f"graphics 0 {window} 6000", f"compute 0 {window} 6000")
    assert len(withheld(box)) == 1, "a simulator draws too"


def test_many_processes_of_another_pid_namespace_count(box):
    Rig(box, 1).state(*(f"compute 0 {5_000_000 + i} 10" for i in range(200)))
    [gpu] = withheld(box)
    assert gpu["processes"][0] == {"pid": 5_000_000, "name": None, "user": None, "memory_bytes": 10 << 20}


@pytest.mark.parametrize("trouble", ["fail=13", "fail=3", "fail=999", "crash"])
def test_a_driver_that_cannot_tell_withholds_nothing(box, trouble):
    Rig(box, 1).state(f"script 0 {trouble} only=RunningProcesses")
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "0"


def test_a_gpu_that_hangs_stalls_nothing_else(box):
    rig = Rig(box)
    rig.state("script 0 hang")
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "1"
    wide = hold(box, "--gpus=2")
    assert box.out("srun echo cpu") == "cpu"
    assert "GPU 0 gets no answer from its driver" in why(box, wide)["cause"]
    rig.state()
    assert box.line("job") == "0,1"


def test_queued_jobs_share_one_session_with_the_driver_and_an_idle_engine_has_none(box):
    Rig(box, 1)
    first, second = hold(box, name="first"), hold(box, name="second")
    box.line("first")
    engine = box.engine_pid()
    [lookout] = lookouts(engine)
    end(box, first)
    box.line("second")
    assert lookouts(engine) == [lookout]
    end(box, second)
    until(lambda: not lookouts(engine), "the lookout to go")


def test_an_amd_gpu_in_use_or_lost_is_passed_over(box):
    sys = box.mkdir("sys")
    cards = mi300x_node(sys, cards=3)
    for node in (2, 3, 4):
        put(sys / f"class/kfd/kfd/topology/nodes/{node}/gpu_id", 1000 + node)
    assert box.out("srun --gpus=1 printenv ROCR_VISIBLE_DEVICES") == "0"
    pid = outsider(box)
    for node, size in ((2, 5 << 30), (3, 0), (4, 0)):
        put(sys / f"class/kfd/kfd/proc/{pid}/vram_{1000 + node}", size)
    put(cards[1].folder / "config", b"\xff" * 64)
    assert box.out("srun --gpus=1 printenv ROCR_VISIBLE_DEVICES") == "2"
    assert [(gpu["cause"], [one["pid"] for one in gpu["processes"]]) for gpu in withheld(box)] == [
        ("outside-process", [pid]),
        ("lost", []),
    ]


# --- Several engines


@pytest.fixture
def neighbour(box, tree):
    """Another engine on the same machine, and where there are two users, of the other."""
    with Box(tree, None if box.uid or os.geteuid() else 65534) as other:
        other.configure(ROOMY.format("", ""))
        yield other


def test_two_engines_never_take_the_same_gpu(box, neighbour):
    neighbour.env |= Rig(box).env
    mine = hold(box)
    assert box.line("job") == "0"
    hold(neighbour, name="beside")
    assert neighbour.line("beside") == "1"

    late = hold(neighbour, name="late")
    assert state(neighbour, late) == "PENDING"
    assert f"GPU 0 is held by another stoker engine, of {user_of(box)}" in why(neighbour, late)["cause"]
    assert [gpu["cause"] for gpu in withheld(neighbour)] == ["other-engine"]
    end(box, mine)
    assert neighbour.line("late") == "0"
    assert state(box, hold(box)) == "PENDING"


def test_the_lock_lasts_as_long_as_the_job_whatever_becomes_of_its_engine(box, neighbour):
    neighbour.env |= Rig(box, 1).env
    box.submit("--gpus=1 --wrap 'echo $$ >job; exec sleep 1000'")
    task = int(box.line("job"))
    box.kill_engine()
    late = hold(neighbour)
    assert "another stoker engine" in why(neighbour, late)["cause"]
    os.kill(task, 9)
    assert neighbour.line("job") == "0" and not is_alive(task)


def test_an_engine_with_a_queue_lets_the_other_have_its_turn(box, neighbour):
    neighbour.env |= Rig(box, 1).env
    jobs = [hold(box, name=f"job{i}") for i in range(6)]
    box.line("job0")
    late = hold(neighbour)
    for i, job in enumerate(jobs[:-1]):
        end(box, job)
        until(lambda i=i: neighbour.read("job") or box.read(f"job{i + 1}"))
        if state(neighbour, late) == "RUNNING":
            return
    pytest.fail("the GPU went to five jobs in a row")


def test_a_restarted_engine_gets_the_lock_back_for_the_next_sharer(box, neighbour):
    neighbour.env |= Rig(box, 1, "Gres=gpu:1,shard:4").env
    first = hold(box, "--gres=shard:1", "first")
    box.line("first")
    box.kill_engine()
    hold(box, "--gres=shard:1", "second")
    box.line("second")
    end(box, first)
    box.kill_engine()
    assert "another stoker engine" in why(neighbour, hold(neighbour))["cause"]


def test_the_shared_engine_minds_outsiders_and_private_engines(server):  # noqa: F811
    rig = Rig(server.root, 3, "Gres=gpu:3,shard:12")
    server.start()
    ann, bo, cy = server.users
    cy.env |= rig.env | {"STOKER_HOME": str(cy.folder / "home")}
    cy.configure(ROOMY.format("", ""))
    own = hold(cy)
    assert cy.line("job") == "0"
    rig.state(f"compute 1 {outsider(bo)} 3000")

    sharers = [(user, hold(user, "--gres=shard:2")) for user in (ann, bo)]
    assert [[gpu["index"] for gpu in user.job(job)["gpus"]] for user, job in sharers] == [[2], [2]]
    whole = hold(ann, name="whole")
    assert f"another stoker engine, of {cy.name}" in why(ann, whole)["cause"]
    assert f"(trainer) of {bo.name}" in ann.out("stoker gpus")
    end(cy, own)
    ann.line("whole")
    assert ann.job(whole)["gpus"][0]["index"] == 0
    assert "another stoker engine, of root" in why(cy, hold(cy))["cause"]


# --- Shards


def test_shards_pack_one_gpu_and_leave_the_other_whole(box):
    Rig(box, 2, "Gres=gpu:a100:2,shard:8", 'TRESBillingWeights="CPU=1,GRES/gpu=40,GRES/shard=10"')
    first, second = hold(box, "--gres=shard:1", "first"), hold(box, "--gres=shard:a100:2", "second")
    whole = hold(box, name="whole")
    assert [box.line(name) for name in ("first", "second", "whole")] == ["0", "0", "1"]
    assert box.out("sinfo -h -O gres:40,gresused:60").split() == [
        "gpu:a100:2,shard:a100:8",
        "gpu:a100:1(IDX:1),shard:a100:3(3/4,0/4)",
    ]
    assert "AllocTRES=cpu=3,mem=300M,gres/gpu=1,gres/gpu:a100=1,gres/shard=3" in box.out("scontrol show node")
    assert "GRES=shard:2(IDX:0)" in box.out(f"scontrol -d show job {second}")
    assert box.out(f"sacct -XnP -o alloctres -j {second}") == "billing=21,cpu=1,gres/shard=2,mem=100M,node=1"
    assert "2 shards of a100" in (listing := box.out("stoker gpus")) and "3 of 8 shards used" in listing

    large = hold(box, "--gres=shard:2", "large")
    assert "no GPU has so many free" in box.out(f"stoker why {large}")
    end(box, whole)
    assert box.line("large") == "1"
    wanting = hold(box, name="wanting")
    end(box, first)
    assert state(box, wanting) == "PENDING"
    end(box, second)
    assert box.line("wanting") == "0"


def test_shards_need_no_configuration_and_set_slurms_variables(box):
    Rig(box, 2, gres=None)
    assert box.out("sinfo -h -o %G") == "gpu:a100:2"
    show = "printenv CUDA_VISIBLE_DEVICES SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE"
    steps = f"{show} SLURM_JOB_GPUS; srun {show}; srun --gres=shard:3 {show}; stoker launch printenv WORLD_SIZE"
    box.sh(f"sbatch -W -o out -e err --gres=shard:8 --wrap '{steps}'")
    assert box.read("out").split()[:10] == "0 1 8 0  0 1 8  0 1 3".split()
    assert box.read("out").split()[-1] == "1"
    for request, advice in (
        ("sbatch --wrap true --gres=shard:9", "shard:9 on one GPU"),
        ("sbatch --wrap true --gres=shard:1,gpu:1", "either whole GPUs or shards"),
        ("sbatch --wrap true --gres=shard:l4:1", "1 shard of one l4 GPU"),
        ("sbatch --wrap true --gres=shard:-1", "shard:COUNT"),
        ("salloc --gres=shard:2 srun --gres=shard:3 true", "The job has 2 shards"),
        ("salloc --gres=shard:2 srun --gpus=1 true", "no whole GPU"),
    ):
        refused = box.sh(request, check=False)
        assert refused.returncode != 0 and advice in refused.stderr, request


def test_a_sharers_own_process_is_no_outsider_but_a_strangers_is(box):
    rig = Rig(box, 1, "Gres=gpu:1,shard:4")
    box.submit("--gres=shard:1 --wrap 'echo $$ >job; exec sleep 1000'")
    own = f"compute 0 {box.line('job')} 3000"
    rig.state(own)
    assert box.out("srun --gres=shard:1 printenv CUDA_VISIBLE_DEVICES") == "0"
    rig.state(own, f"compute 0 {outsider(box)} 3000")
    assert "trainer" in why(box, hold(box, "--gres=shard:1"))["cause"]


def test_sharers_divide_the_gpus_energy(box):
    Rig(box, 1, "Gres=gpu:1,shard:4", script="for=100 watts=0..400,watts=0")
    jobs = [hold(box, f"--gres=shard:{count}") for count in (1, 3)]

    def report(job):
        return json.loads(box.out(f"stoker report --json {job}"))["jobs"][0]

    until(lambda: all([gpu for gpu in report(job)["gpus"] if gpu["energy"]["joules"] is not None] for job in jobs))
    put(box.folder / "clock", 100)
    for job, joules in zip(jobs, (5000, 15000), strict=True):
        until(lambda job=job: report(job)["gpus"][0]["energy"]["joules"] > 0)
        end(box, job)
        energy = report(job)["energy"]["gpu"]
        assert energy["joules"] == approx(joules, rel=0.01) and energy["basis"] in ("apportioned", "estimated")
        assert "of its GPU's shards" in " ".join(report(job)["notes"])


# --- MIG


def test_mig_instances_are_gpus(box):
    rig = Rig(box, 2, mig="0", slices="20;10;10")
    instance = "MIG-fa4e0000-0000-0000-{:04}-000000000000".format
    assert box.out("sinfo -h -o %G") == "gpu:3g.20gb:1,gpu:1g.10gb:2,gpu:a100:1"
    rig.state(f"compute 0/1 {outsider(box)} 3000")
    small, large = hold(box, "--gres=gpu:1g.10gb:1", "small"), hold(box, "--gpus=3g.20gb:1", "large")
    assert (box.line("small"), box.line("large")) == (instance(3), instance(1))
    assert box.out("srun --gpus=a100:1 printenv CUDA_VISIBLE_DEVICES") == "1"
    end(box, small)
    assert [gpu["uuid"] for gpu in json.loads(box.out(f"stoker report --json {small}"))["jobs"][0]["gpus"]] == [
        instance(3)
    ]
    assert state(box, large) == "RUNNING"


# --- A GPU that falls off the bus


def test_a_lost_gpu_drains_itself_alone_and_comes_back(box):
    rig = Rig(box)
    first, second = hold(box, "--gpus=2", "first"), hold(box, name="second")
    box.line("first")
    rig.state("script 0 fail=15")
    end(box, first)
    assert box.line("second") == "1"

    reason = "GPU 0 is lost from the PCI bus"
    assert box.out("sinfo -R -h -o '%E|%T'") == f"{reason}|mixed"
    node = box.out("scontrol -d show node")
    assert f"Reason={reason}" in node and "GresDrain=gpu:a100:1(IDX:0)" in node
    assert reason in box.out("stoker gpus")
    end(box, second)
    wide = hold(box, "--gpus=2")
    assert reason in why(box, wide)["cause"] and "reset the GPU" in why(box, wide)["fix"]
    rig.state()
    assert box.line("job") == "0,1"
    assert box.out("sinfo -R -h") == ""


def test_the_gpus_after_one_that_has_vanished_go_by_uuid(box):
    rig = Rig(box)
    assert box.out("sinfo -R -h") == ""
    rig.state("gone 0")
    assert "GPU 0 is lost" in box.out("sinfo -R -h -o %E")
    assert box.out("srun --gpus=1 printenv CUDA_VISIBLE_DEVICES") == "GPU-fa4e0000-0000-0000-0000-000000000001"


def test_a_gpu_that_was_lost_before_the_engine_started_gets_no_virtual_stand_in(box):
    Rig(box, 2, "Gres=gpu:2", gpus=f"{A100};!15")
    assert "NVIDIA GPU 1 is lost" in box.out("sinfo -R -h -o %E")
    wide = hold(box, "--gpus=2")
    assert state(box, wide) == "PENDING" and "scontrol reconfigure" in why(box, wide)["fix"]


# --- Idle GPUs


def test_a_job_that_leaves_a_gpu_idle_is_warned_and_then_ended(box):
    rig = Rig(box, 4)
    rig.state("script 0 busy=90", "script 1 fail=3 only=Utilization", "script 2 busy=90", "script 3 busy=0")
    box.write("home/stoker.conf", "GpuIdleWarning=0:01 GpuIdleLimit=0:02\n")
    spared = [hold(box), hold(box), hold(box, "")]
    idle = hold(box, "--gpus=2 --acctg-freq=0 -o log")
    assert box.finish(idle)["state"] == "CANCELLED"
    warning, ending = box.read("log").splitlines()[:2]
    assert f"warning: job {idle} has left 1 of its 2 GPUs (1) idle" in warning and "will be ended" in warning
    assert "GpuIdleLimit" in ending
    assert "The job was ended, since it left 1 of its 2 GPUs (1) idle" in why(box, idle)["cause"]
    assert [state(box, job) for job in spared] == ["RUNNING"] * 3


@pytest.mark.parametrize("command", ["srun", "salloc --kill-command=TERM"])
def test_an_interactive_job_hears_of_its_idle_gpu(box, command):
    Rig(box, 1)
    box.write("home/stoker.conf", "GpuIdleLimit=0:01\n")
    done = box.sh(f"{command} --gpus=1 sleep 1000", check=False)
    assert done.returncode != 0 and ": warning: job 1 has left its GPU idle" in done.stderr


def test_the_shared_engine_ends_idle_jobs_and_drains_lost_gpus(server):  # noqa: F811
    Rig(server.root).state("script 0 fail=15")
    server.root.write("home/stoker.conf", "GpuIdleLimit=0:01\n")
    ann = server.start().ann
    job = ann.finish(hold(ann, "--gpus=1 --acctg-freq=0 -o log"))
    assert (job["state"], job["gpus"][0]["index"]) == ("CANCELLED", 1) and "has left its GPU idle" in ann.read("log")
    assert "GPU 0 is lost" in ann.out("sinfo -R")


def test_a_bad_idle_setting_is_refused_by_name(box):
    for text, fault in (("GpuIdleLimit=soon", "a time above 0"), ("GpuIdleWarning=9 GpuIdleLimit=5", "shorter than")):
        box.write("home/stoker.conf", text + "\n")
        refused = box.sh("sinfo", check=False)
        assert refused.returncode != 0 and "stoker.conf:1" in refused.stderr and fault in refused.stderr
