"""What earlier releases have stored opens whole. Their folders in tests/fixtures/released never change."""

import socket
from pathlib import Path

import pytest
from harness import until

RELEASED = Path(__file__).resolve().parents[1] / "fixtures/released"


@pytest.fixture(params=sorted(path.parent.name for path in RELEASED.glob("*/answers")))
def upgraded(request, box):
    """A box that has that release's configuration, ledger, scripts and recordings."""
    kept = box.tree / "tests/fixtures/released" / request.param
    state = f"home/state/{socket.gethostname().partition('.')[0]}"
    box.sh(f"mkdir -p home/state; cp {kept}/*.conf {kept}/answers home; cp -r {kept}/state {state}")
    box.env["FAKE_NVML_GPUS"] = "NVIDIA L4;NVIDIA L4"
    yield box
    box.sh("scancel -p wide")  # they may be another user's


def test_the_first_release_is_kept():
    assert (RELEASED / "0.1.0/answers").exists()


def test_gives_the_answers_that_it_gave_then(upgraded):
    done = upgraded.sh(f"{upgraded.tree}/tests/fixtures/released/queries")
    assert (done.stdout, done.stderr) == (upgraded.read("home/answers"), "")


def test_waiting_jobs_run_with_their_scripts_and_environments(upgraded):
    waiting, follower = (upgraded.out(f"squeue -h -n {name} -o %F") for name in ("waiting", "follower"))
    upgraded.sh(f"scontrol release {waiting}")
    assert upgraded.finish(waiting)["exit_code"] == 42
    until(lambda: not upgraded.out("squeue -h"), "the array to end")
    assert upgraded.out(f"sacct -nPX -j {follower} -o State").split() == ["COMPLETED"] * 4
