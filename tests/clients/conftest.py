"""Real clients, unmodified, each in a sandbox with the lab's cluster and as an ordinary user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "e2e")]
from e2e.conftest import NOBODY, pytest_runtest_makereport, tree  # noqa: E402, F401
from harness import Box  # noqa: E402


@pytest.fixture(scope="session")
def clients():
    return subprocess.run([TESTS / "clients/install"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@pytest.fixture
def box(tree, clients):  # noqa: F811
    with Box(tree, NOBODY if os.geteuid() == 0 else None) as box:
        # Without the box's own Slurm names: only the sandbox's count.
        box.env["PATH"] = f"{clients}/bin:{tree}/bin:/usr/bin:/bin"
        box.sh(f"ln -s {tree}/examples {tree}/tests .")
        yield box


@pytest.fixture
def sandbox(box):
    """Runs a bash script in a new sandbox, and returns what it printed."""

    def run(script):
        box.write("sandboxed.sh", script)
        return box.out("stoker sandbox --cluster tests/lab-cluster -- bash -e sandboxed.sh")

    return run
