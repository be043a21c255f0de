"""What every back end must do, as an ordinary user: the same tests on stoker's engine and on real Slurm."""

import json
import shlex

import pytest
from tenant import Tenant

from harness import until  # isort: skip


@pytest.fixture(params=["local", "slurm"])
def user(request, slurm):
    with Tenant(slurm, request.param) as tenant:
        yield tenant


def test_run_follows_the_job_and_exits_as_it_did(user):
    user.script(
        'printf "[%s]" "$@"; echo; sleep 0.1 & wait; srun -l echo step; echo oops >&2; exit 7',
        "-N2 --gres=gpu:2 --mem=2G -t 5\n-o logs/%x/out-%j -e 'logs/a b/%j/err'",
    )
    done = user.sh("""stoker run -J fit job.sh 'a b' "it's" '' '$HOME' --time""", check=False)
    assert done.returncode == 7, done.stderr
    assert sorted(done.stdout.splitlines()) == ["0: step", "1: step", "[a b][it's][][$HOME][--time]"]
    assert "oops\n" in done.stderr and "(fit) FAILED: exit code 7" in done.stderr
    [report] = user.reports("")
    assert (report["nodes"], report["exit_code"], len(report["gpus"])) == (["gpu001", "gpu002"], 7, 4)
    assert report["memory"]["requested_bytes"] == 4 << 30
    assert all(node["samples"] >= 1 for node in report["per_node"])
    assert user.out(f"stoker logs {report['id']}") == done.stdout.strip()


def test_a_job_is_listed_while_it_waits_and_runs_and_can_be_cancelled(user):
    user.script("echo started; await never")
    job = user.detach("--hold -p cpu job.sh")
    assert (user.job(job)["state"], user.job(job)["reason"]) == ("PENDING", "JobHeldUser")
    user.sh(f"scontrol release {job}")
    until(lambda: user.out(f"stoker logs {job}") == "started", "the log")
    listed = {one["id"]: one for one in json.loads(user.out("stoker jobs --json"))["jobs"]}
    assert (listed[job]["state"], listed[job]["nodes"]) == ("RUNNING", ["cpu001"])
    user.sh(f"stoker cancel {job}")
    assert user.finish(job)["state"] == "CANCELLED"
    assert "has ended already" in user.sh(f"stoker cancel {job}").stderr


def test_what_cannot_be_is_refused(user):
    for command, message in [
        ("run --gres=gpu:9 --wrap true", "Requested node configuration is not available"),
        ("run -p nonesuch --wrap true", "nvalid partition"),
        ("run --no-such-option --wrap true", "unrecognized option"),
        ("cancel 99999", "there is no job 99999"),
        ("logs 99999", "there is no job 99999"),
    ]:
        done = user.sh(f"stoker {command}", check=False)
        assert done.returncode != 0 and message in done.stderr, command


def test_an_array(user):
    user.script("echo task $SLURM_ARRAY_TASK_ID; sleep 0.3; [ $SLURM_ARRAY_TASK_ID != 5 ]", "-p cpu -o logs/%a/out")
    done = user.sh("stoker run --array=1,3,5%2 job.sh", check=False)
    assert (done.returncode, sorted(done.stdout.splitlines())) == (1, ["task 1", "task 3", "task 5"]), done.stderr
    array = user.reports("")[0]["label"].split("_")[0]
    reports = user.reports(array)
    assert [(one["label"], one["state"]) for one in reports] == [
        (f"{array}_1", "COMPLETED"),
        (f"{array}_3", "COMPLETED"),
        (f"{array}_5", "FAILED"),
    ]
    assert all(one["per_node"][0]["samples"] >= 2 for one in reports)
    assert user.out(f"stoker logs {array}_3") == "task 3"


def test_a_task_that_was_cancelled_while_it_waited_is_not_forgotten(user):
    user.script("await go", "-p cpu --array=1-3%1")
    array = user.detach()
    user.sh(f"stoker cancel {array}_2")
    user.write("go", "")
    user.follow(array)
    assert [one["state"] for one in user.reports(array)] == ["COMPLETED", "CANCELLED", "COMPLETED"]


def test_a_requeued_job_is_followed_through_both_runs(user):
    user.script(
        "echo run ${SLURM_RESTART_COUNT:-0}; [ -n \"$SLURM_RESTART_COUNT\" ] && exec sleep 0.3\n"
        "sleep 0.3; echo $SLURM_JOB_ID >id; await never",
        "-p cpu --requeue --open-mode=append",
    )
    run = user.start("stoker run job.sh")
    assert run.stdout.readline() == "run 0\n"
    job = int(user.line("id"))
    user.sh(f"scontrol requeue {job}")
    until(lambda: user.job(job)["state"] == "PENDING", "the job to be back in the queue")
    # Slurm's nodes refuse a job in the second in which they ended its last run.
    user.sh(f"scontrol update job={job} StartTime=now+2")
    output, remarks = run.communicate()
    lines = [line for line in output.splitlines() if line.startswith("run")]
    assert (run.returncode, lines) == (0, ["run 1"]), remarks
    runs = [one for one in user.reports("--since 1h") if one["id"] == job]
    assert [one["state"] for one in runs] == ["REQUEUED", "COMPLETED"]
    assert all(one["per_node"][0]["samples"] >= 1 for one in runs)


def test_signals_reach_the_script_and_its_steps_and_spare_the_recorder(user):
    user.script(
        "trap 'echo shell; touch shell' USR1\n"
        """srun bash -c "trap 'echo step; exit' USR2; echo yes >ready; sleep 60 & wait" &\n"""
        "until wait; do :; done; await shell; echo yes >waited; await go; echo done",
        "-p cpu",
    )
    job = user.detach()
    user.line("ready")
    user.sh(f"scancel --batch --signal=USR1 {job}")
    until(lambda: (user.folder / "shell").exists(), "the trap")
    user.sh(f"scancel --signal=USR2 {job}")
    user.line("waited")
    before = user.reports(job)[0]["per_node"][0]["samples"]
    until(lambda: user.reports(job)[0]["per_node"][0]["samples"] > before, "another sample")
    user.write("go", "")
    assert [line for line in user.follow(job).splitlines() if "signal" not in line] == ["shell", "step", "done"]
    assert user.job(job)["state"] == "COMPLETED"


def test_names_stay_names(user):
    name = "a|b \"c\" 'd'\n   JobState=FAKE Reason=x\n7|COMPLETED"
    user.script("await go; exit 3", "-p cpu -o out --comment='|JobState=COMPLETED #'")
    job = user.detach(f"-J {shlex.quote(name)} job.sh")
    until(lambda: user.job(job)["state"] == "RUNNING", "the job to start")
    assert user.job(job)["name"] == name
    user.write("go", "")
    user.follow(job)
    [report] = user.reports(job)
    assert (report["name"], report["state"], report["per_node"][0]["samples"] > 0) == (name, "FAILED", True)
    assert "|JobState=COMPLETED #" in user.out(f"squeue -h -t all -j {job} -o %k")


def test_trial_runs_one_job_for_each_type(user):
    user.script("echo $SLURM_NNODES $SLURM_GPUS_ON_NODE $SLURM_ARRAY_TASK_ID", "-N2 -n8 --gpus-per-task=1 -a 4-9")
    found = json.loads(user.out("stoker trial --json --gpus a100,mi250x,t4 -p gpu,amd job.sh"))["trials"]
    assert {one["type"]: one["state"] for one in found} == {"a100": "COMPLETED", "mi250x": "COMPLETED", "t4": None}
    assert [user.read(one["log"]) for one in found[:2]] == ["1 1 4\n"] * 2


def test_launch(user):
    user.script("stoker launch sh -c 'echo $RANK/$WORLD_SIZE' 2>/dev/null", "-N2 --gpus-per-node=2")
    assert sorted(user.out("stoker run job.sh").split()) == ["0/4", "1/4", "2/4", "3/4"]
