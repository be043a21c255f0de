"""`stoker check` on a login node, where it asks the real Slurm what the cluster is like."""

import json

from tenant import Tenant


def findings(user):
    return json.loads(user.sh("stoker check --json job.sh", check=False).stdout)["findings"]


def test_the_sites_partitions_and_release_count_without_being_named(slurm):
    with Tenant(slurm) as user:
        user.script("true", "--partition=nowhere\n--time=5")
        assert [(one["rule"], one["line"]) for one in findings(user)] == [("does-not-fit", 2)]
        run = user.sh("stoker run job.sh", check=False)
        assert run.returncode == 1 and "[does-not-fit]" in run.stderr and "was not submitted" in run.stderr
        assert user.out("squeue --me --noheader") == ""

        user.script("srun python3 fit.py", "--gpus=1\n--time=5\n--cpus-per-task=4")
        assert any("22.05" in one["message"] and "--cpus-per-task" in one["message"] for one in findings(user))
