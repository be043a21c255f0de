"""`stoker why` on jobs that really wait and fail on real Slurm."""

import json
import subprocess
import sys

import pytest
from tenant import CHECKOUT, Tenant

from harness import until  # isort: skip

sys.path.append(str(CHECKOUT / "tests"))
from explain.failures.cases import CASES  # noqa: E402


@pytest.fixture(scope="module")
def user(slurm):
    clients = subprocess.run([CHECKOUT / "tests/clients/install"], stdout=subprocess.PIPE, text=True, check=True)
    with Tenant(slurm) as tenant:
        tenant.env["PATH"] = f"{clients.stdout.strip()}/bin:{tenant.env['PATH']}"
        for name in ("meet.sh", "ranks.py"):
            tenant.write(name, (CHECKOUT / "tests/explain/failures" / name).read_text())
        yield tenant


@pytest.fixture(scope="module", autouse=True)
def overdue(user):
    """Slurm looks at time limits twice a minute, so this job runs beside the other tests."""
    job = user.detach("-p cpu -t 5 --wrap 'echo started; sleep 600'")
    user.line(f"slurm-{job}.out")
    assert why(user, job)["verdict"] == "healthy"
    user.sh(f"scontrol update JobId={job} EndTime=now+1")
    return job


def why(user, job):
    return json.loads(user.out(f"stoker why --json {job}"))


@pytest.mark.parametrize("name", ["exception", "port", "peer", "module"])
def test_the_cause_is_named(user, name):
    user.write("job.sh", CASES[name].script)
    job = user.detach("--force job.sh")
    user.follow(job)
    user.write("job.sh", "edited since")
    CASES[name].check(why(user, job))


def test_memory(user):
    hog = "python3 -c 'import time; held = b\"x\" * (400 << 20); time.sleep(60)'"
    user.script(hog, "-p cpu --mem=200M --acctg-freq=task=1")
    run = user.sh("stoker run job.sh", check=False)
    assert "ran out of host memory" in run.stderr and "It had 200 MiB" in run.stderr, run.stderr


def test_a_step_that_failed_in_silence_in_a_job_that_is_not_stokers(user):
    job = user.submit("--wait -p cpu --wrap 'srun sh -c \"exit 3\" 2>/dev/null; true'")
    answer = until(lambda: (said := why(user, job))["verdict"] != "healthy" and said, "accounting")
    assert answer["state"] == "COMPLETED" and f"Step {job}.0 (sh) on cpu001 exited with code 3." in answer["details"]


def test_waiting_jobs(user):
    def reason(job, word):
        return until(lambda: (said := why(user, job))["signature"] == word and said, word)

    first = user.submit("-p amd --gpus=8 -t 60 --wrap 'sleep 600'")
    second = user.submit("-p amd --gpus=8 -t 60 --wrap true")
    assert f"Job {first} of nobody holds 8 GPUs" in " ".join(reason(second, "Resources")["details"])
    dependent = user.submit(f"-d afterok:{second} --wrap true")
    assert reason(dependent, "Dependency")["details"] == [f"It waits for afterok:{second}(unfulfilled)."]
    later = reason(user.submit("--begin=now+3600 --wrap true"), "BeginTime")
    assert later["expected_start"] and "should start by" in later["cause"]
    assert reason(user.submit("-p debug -t 31 --wrap true"), "PartitionTimeLimit")["verdict"] == "stuck"


def test_the_time_limit(user, overdue):
    user.follow(overdue)
    answer = why(user, overdue)
    assert answer["signature"] == "time-limit" and "DUE TO TIME LIMIT" in answer["evidence"]
