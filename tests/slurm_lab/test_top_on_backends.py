"""stoker top, gpus and shell, the same on stoker's engine and on real Slurm."""

import json

import pytest
from tenant import AWAIT, Tenant

from harness import Tmux, until  # isort: skip


@pytest.fixture(params=["local", "slurm"])
def user(request, slurm):
    with Tenant(slurm, request.param) as tenant:
        yield tenant


def start_training(user):
    user.script(
        "mkdir work; cd work; export SET_BY_SCRIPT=yes; srun -l bash -c 'echo up; sleep 600'",
        "-N2 --gres=gpu:3 --mem=1G -t 30",
    )
    job = user.detach("""-J "$(printf '<b>\\033[41m')" job.sh""")
    until(lambda: user.out(f"stoker logs {job}").count("up") == 2, "both tasks")
    return job


def test_top_follows_explains_opens_a_shell_and_cancels(user):
    running = start_training(user)
    waiting = user.detach("-J patient --gres=gpu:4 -t 5 --wrap true")
    with Tmux(user) as tmux:
        tmux.enter("stoker top")
        tmux.expect(r"6 of 16 GPUs used +yours: 1 running, 1 waiting")
        tmux.expect(rf"^>{running} +<b>\\x1b\[41m +RUNNING .* 6 +gpu\[001-002\]")
        tmux.expect(r"CPU .* of 2 busy[\s\S]*^1: up")
        tmux.do("send-keys", "Down")
        tmux.expect(rf"Job {waiting} \(patient\) PENDING[\s\S]*Why +The job waits")
        tmux.do("send-keys", "Up", "s")
        tmux.expect(r"goes back to top[\s\S]*\$ $")
        tmux.enter("echo job=$SLURM_JOB_ID on $SLURMD_NODENAME")
        tmux.expect(f"job={running} on gpu001")
        tmux.enter("exit")
        tmux.expect("c cancel")
        tmux.do("send-keys", "c", "y")
        tmux.expect(rf"^>{running} .* CANCELLED")
        tmux.expect(rf"^ {waiting} +patient +COMPLETED")


def test_the_shell_has_the_jobs_gpus_variables_and_folder(user):
    job = start_training(user)
    probe = "sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $SET_BY_SCRIPT ${PWD##*/}'"
    seen = [user.out(f"stoker shell {job} {node} -- {probe}").split() for node in ("", "1", "gpu002")]
    assert [line[0] for line in seen] == ["gpu001", "gpu002", "gpu002"]
    assert all(line[1:] == ["0,1,2", "yes", "work"] for line in seen), seen
    assert "Its nodes are gpu[001-002]" in user.sh(f"stoker shell {job} amd001", check=False).stderr
    with Tmux(user) as tmux:
        tmux.launch("stoker shell; echo left=$?")
        tmux.enter("test -t 0 && exit 5")
        tmux.expect("left=5")


def test_gpus_counts_by_type_and_partition_and_foretells(user):
    job = start_training(user)
    census = json.loads(user.out("stoker gpus --json a100:4"))
    [a100] = census["types"]
    assert (a100["total"], a100["used"], a100["free"]) == (8, 6, 2)
    assert census["vacancies"][0]["at"] == user.job(job)["started"] + 1800
    assert [(one["job"], one["user"], one["node"], one["count"]) for one in census["holders"]] == [
        (job, "nobody", node, 3) for node in ("gpu001", "gpu002")
    ]
    assert a100["idle"] is None, "these GPUs give no readings"
    assert "8 mi250x free: now on amd001" in user.out("stoker gpus")
    assert "2 a100 free: by" in user.out("stoker gpus gpu:a100:2")


def test_top_says_when_the_controller_fails_and_that_a_cancellation_did(slurm):
    with Tenant(slurm) as user:
        job = user.detach("--mem=1G --wrap 'sleep 600'")
        user.shim("sbatch", 'exec $real "$@"')
        user.shim("sinfo", '[ -e $here/out ] && { echo "sinfo: out of order" >&2; exit 1; }; exec $real "$@"')
        user.shim("scancel", '[ -e $here/out ] || exec $real "$@"\n' + AWAIT + "; await $here/go; echo no >&2; exit 1")
        with Tmux(user) as tmux:
            tmux.enter("stoker top; echo left=$?")
            tmux.expect(rf"^>{job} .* RUNNING")
            out, go = user.write("out", ""), user.write("go", "")
            # After a cancellation the queue is asked for at once.
            tmux.do("send-keys", "c", "y")
            tmux.expect(f"Job {job} was not cancelled")
            tmux.do("send-keys", "Up")
            tmux.expect("Not up to date")
            go.unlink()
            tmux.do("send-keys", "c", "y", "q")
            tmux.expect("waiting for the job to be cancelled")
            user.write("go", "")
            tmux.expect(rf"Job {job} was not cancelled[\s\S]*left=1")
            out.unlink()
