"""Tests beside real Slurm, in the private network namespace of tests/slurm-lab."""

import os
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
# Slurm starts a job within moments rather than seconds.
EAGER = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1"


class Lab:
    stoker = Path(os.environ.get("STOKER_BUILD", CHECKOUT / "build")).resolve() / "stoker"

    def __init__(self):
        self.env = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/root",
            "LAB": f"test{os.getpid()}",
            "LAB_CONF": f"{EAGER}\nJobAcctGatherParams=OverMemoryKill",  # it has no cgroups to limit memory
        }

    def tool(self, *arguments, **options):
        command = [CHECKOUT / "tests/slurm-lab", *arguments]
        return subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, timeout=900, **options)

    def sh(self, command, cwd):
        return self.tool("run", "bash", "-c", command, cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="session")
def slurm():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the lab makes a network namespace, which needs root")
    lab = Lab()
    try:
        lab.tool("up", check=True)
        yield lab
    finally:
        lab.tool("down")
