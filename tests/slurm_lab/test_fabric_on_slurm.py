"""`stoker fabric` in real Slurm's jobs, with the libraries of tests/fakes or over TCP."""

import json

QUICK = "-b 1K -e 64K -f 8 -n 2 --warmup_iters 0"


def loading(slurm, *libraries):
    fakes = slurm.stoker.parent / "tests/fakes"
    path = ":".join(f"{fakes}/{name}" for name in libraries)
    return f"export LD_LIBRARY_PATH={path} LD_PRELOAD={fakes}/clock/libclock.so.1 TMPDIR=$PWD STOKER_HOME=$PWD/home"


def test_it_stands_in_for_all_reduce_perf(slurm, tmp_path):
    line = f"srun --mpi=pmix {slurm.stoker} fabric -b 1 -e 8G -f 2 -g 1 -O 0"
    (tmp_path / "job.sh").write_text(f"#!/bin/bash\n{loading(slurm, 'amdhip64', 'rccl')} FAKE_GPU_MIB=1\n{line}\n")
    done = slurm.sh("sbatch --wait -p amd -t2 --gpus-per-node=8 --ntasks-per-node=8 -o log job.sh", tmp_path)
    log = (tmp_path / "log").read_text()
    assert done.returncode == 0, log
    assert "8 x Fake GPU on amd001, with RCCL" in log and "# Out of bounds values : 0 OK" in log


def test_it_submits_itself_and_names_the_slow_node(slurm, tmp_path):
    fabric = f"FAKE_NCCL_SLOW_INSIDE=gpu002 {slurm.stoker} fabric --json -N 2 {QUICK}"
    done = slurm.sh(f"{loading(slurm, 'cudart', 'nccl')}; {fabric}", tmp_path)
    assert done.returncode == 1 and done.stdout, done.stderr
    [run] = json.loads(done.stdout)["runs"]
    assert (run["ranks"], run["verdict"], run["bad_nodes"]) == (8, "slow", ["gpu002"])


def test_tasks_find_each_other_by_name_and_real_gpus_never_fall_back_to_tcp(slurm, tmp_path):
    done = slurm.sh(f"srun -N2 -n4 -m cyclic -t2 {slurm.stoker} fabric --json {QUICK}", tmp_path)
    assert done.returncode == 0, done.stderr
    [run] = json.loads(done.stdout)["runs"]
    assert (run["transport"], run["ranks"], run["nodes"], run["wrong"]) == ("tcp", 4, ["gpu001", "gpu002"], 0)

    hidden = f"{loading(slurm, 'cudart')}; srun -t2 --gpus=1 env CUDA_VISIBLE_DEVICES="
    done = slurm.sh(f"{hidden} {slurm.stoker} fabric", tmp_path)
    assert done.returncode == 1 and "no GPU can be reached" in done.stderr and "--tcp" in done.stderr
