"""The manual's PyTorch example does an all-reduce over gloo on two virtual nodes, started in three ways."""

import re

import pytest

PROGRAM = "examples/pytorch/train.py"
BY_HAND = f"""#!/bin/bash
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$(python -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
srun torchrun --nnodes=2 --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint="$first:$port" {PROGRAM}
"""
WAYS = {
    "launch": "examples/pytorch/train.sh",
    "launch-torchrun": f"-N2 --gpus-per-node=2 --wrap 'stoker launch --torchrun {PROGRAM}'",
    "srun-torchrun": "-N2 --gpus-per-node=2 --ntasks-per-node=1 by-hand.sh",
}


@pytest.mark.parametrize("way", WAYS)
def test_all_reduce_on_two_nodes(box, sandbox, way):
    box.need_namespaces()
    box.write("by-hand.sh", BY_HAND)
    log = sandbox(f"sbatch -Q --wait -o log {WAYS[way]} || {{ cat log; exit 1; }}; cat log")
    ranks = re.findall(r"rank (\d) of 4 on (\w+): the sum is 10", log)
    assert sorted(rank for rank, _ in ranks) == ["0", "1", "2", "3"], log
    assert sorted(node for _, node in ranks) == ["gpu001", "gpu001", "gpu002", "gpu002"]


def test_torchrun_outlives_a_warning_that_its_workers_get_once(box, sandbox):
    sandbox("""
        sbatch -Q --wait -o log -N2 --gpus-per-node=1 \\
            --wrap 'exec stoker launch --torchrun tests/launch/rank.py listen SIGUSR2' &
        until [ -e signals.0 ] && [ -e signals.1 ]; do sleep 0.1; done
        scancel --signal=USR1 1
        until [ -s signals.0 ] && [ -s signals.1 ]; do sleep 0.1; done
        scancel --batch --signal=USR2 1
        wait $!
    """)
    assert [box.read(f"signals.{rank}").split() for rank in (0, 1)] == [["SIGUSR1", "SIGUSR2"]] * 2
