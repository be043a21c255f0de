"""`stoker launch` in real Slurm's jobs."""

import shutil
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[1] / "launch"
sys.path.append(str(SHARED))
from shapes import SHAPES, SHOW_JOB, check_one_rank_per_gpu, ranks_in  # noqa: E402

FOUR_RANKS = "-N2 --gres=gpu:2 --time=2"
RANK = "/usr/bin/python3 rank.py"
AWAIT = """await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.1; done; echo "gave up: $1" >&2; exit 99; }
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copy(SHARED / "rank.py", tmp_path)
    return tmp_path


def batch(slurm, folder, options, script):
    """The exit status and the log."""
    (folder / "job.sh").write_text(f"#!/bin/bash\n{AWAIT}{script}\n")
    done = slurm.sh(f"sbatch --wait -o log {options} job.sh", folder)
    assert (folder / "log").exists(), done.stderr
    return done.returncode, (folder / "log").read_text()


@pytest.mark.parametrize("shape", SHAPES)
def test_one_rank_for_each_gpu_however_they_were_asked_for(slurm, folder, shape):
    status, log = batch(slurm, folder, f"--time=2 {shape}", f"{SHOW_JOB}\n{slurm.stoker} launch {RANK} describe")
    assert status == 0, log
    check_one_rank_per_gpu(folder)


def test_per_node_under_salloc(slurm, folder):
    done = slurm.sh(f"salloc -p cpu -c6 --time=2 {slurm.stoker} launch --per-node 3 {RANK} describe", folder)
    assert done.returncode == 0, done.stderr
    assert [(rank["RANK"], rank["OMP_NUM_THREADS"]) for rank in ranks_in(folder)] == [(n, "2") for n in "012"]


def test_a_colon_is_the_programs_and_not_sruns(slurm, folder):
    done = slurm.sh(f"salloc -p cpu --time=2 {slurm.stoker} launch --per-node 2 echo a : b", folder)
    assert done.stdout.splitlines() == ["a : b"] * 2, done.stderr


def test_a_failure_is_named_after_the_restarts_are_spent(slurm, folder):
    done = slurm.sh(f"salloc -Q {FOUR_RANKS} {slurm.stoker} launch --max-restarts 1 {RANK} fail 3 7", folder)
    assert done.returncode == 7 and done.stderr.count("last words") == 2, done.stderr
    assert done.stderr.splitlines()[-1] == "stoker: error: rank 3 on gpu002 exited with status 7"


def test_signals_reach_each_rank_once_by_either_way(slurm, folder):
    status, log = batch(slurm, folder, FOUR_RANKS, f"""
        {slurm.stoker} launch {RANK} listen SIGTERM & launch=$!
        heard() {{ await "[ \\$(cat signals.* | wc -l) -ge $1 ]"; }}
        await '[ $(ls signals.* 2>/dev/null | wc -l) = 4 ]'
        kill -USR1 $launch; heard 4
        scancel --signal=USR2 $SLURM_JOB_ID; heard 8
        kill -TERM $launch; wait $launch""")
    assert status == 0, log
    heard = [(folder / f"signals.{rank}").read_text().split() for rank in range(4)]
    assert heard == [["SIGUSR1", "SIGUSR2", "SIGTERM"]] * 4


def test_no_rank_outlives_launch(slurm, folder):
    status, log = batch(slurm, folder, FOUR_RANKS, f"""
        {slurm.stoker} launch sh -c 'echo $$ >pid.$RANK; exec sleep 1000' & launch=$!
        await '[ $(cat pid.* 2>/dev/null | wc -l) = 4 ]'
        kill -KILL $launch
        await '! ps -p $(cat pid.* | paste -sd,) >/dev/null'""")
    assert status == 0, log


def test_under_srun_it_says_to_leave_srun_out(slurm, folder):
    status, log = batch(slurm, folder, FOUR_RANKS, f"srun {slurm.stoker} launch touch ran")
    assert status == 2 and "Leave srun out" in log and not (folder / "ran").exists()


def test_a_job_that_a_task_submitted_is_not_taken_for_a_task(slurm, folder):
    inner = f"sbatch --wait -o inner -p gpu {FOUR_RANKS} --wrap '{slurm.stoker} launch {RANK} describe'"
    (folder / "task.sh").write_text(f'[ "$SLURM_PROCID" != 1 ] || {inner}\n')
    done = slurm.sh("srun -p cpu -n2 --time=2 sh task.sh", folder)
    assert done.returncode == 0 and len(ranks_in(folder)) == 4, done.stderr
