"""Ways to ask the lab's cluster for GPUs, and what every rank must then find, on stoker and on real Slurm."""

import json
import re

SHAPES = [
    "-N2 --gres=gpu:2 -n6 -c2",
    "-N2 --gres=gpu:a100:3",
    "-N2 --gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=1G",
    "-N2 -n5 --gpus-per-task=1 -c3 --mem=3G",
    "-N2 --ntasks-per-node=1 --gpus-per-task=2 --gpu-bind=single:1 --export=NONE",
    "-N2 --gpus=5",
    "-N2 -n8 --gpus-per-task=a100:1",
    "--gpus=3 --ntasks-per-gpu=2",
    "-N2 --exclusive --gres=gpu:1",
    "-p amd --exclusive",
]

SHOW_JOB = "scontrol -d show job $SLURM_JOB_ID"


def expand(numbers):
    ranges = [part.split("-") for part in numbers.split(",")]
    return [number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)]


def shares(output):
    """Each node's name, count of CPUs and list of GPUs, from the output of SHOW_JOB."""
    for prefix, numbers, cpus, gpus in re.findall(r"Nodes=(\D+?)\[?([\d,-]+)\]? CPU_IDs=(\S+) .*IDX:(\S+)\)", output):
        for number in expand(numbers):
            yield f"{prefix}{number:03}", len(expand(cpus)), expand(gpus)


def ranks_in(folder):
    """The variables of each rank that ran `rank.py describe` there."""
    ranks = [json.loads(path.read_text()) for path in folder.glob("described.*")]
    return sorted(ranks, key=lambda rank: int(rank["RANK"]))


def check_one_rank_per_gpu(folder):
    """Its file `log` has the output of SHOW_JOB."""
    output = (folder / "log").read_text()
    assert "warning" not in output
    nodes = list(shares(output))
    world_size = sum(len(gpus) for _, _, gpus in nodes)
    expected = []
    for position, (name, cpus, gpus) in enumerate(nodes):
        for local_rank in range(len(gpus)):
            expected.append({
                "SLURMD_NODENAME": name,
                "ROCR_VISIBLE_DEVICES" if name == "amd001" else "CUDA_VISIBLE_DEVICES": ",".join(map(str, gpus)),
                **dict.fromkeys(["RANK", "SLURM_PROCID"], len(expected)),
                **dict.fromkeys(["LOCAL_RANK", "SLURM_LOCALID"], local_rank),
                **dict.fromkeys(["GROUP_RANK", "SLURM_NODEID"], position),
                **dict.fromkeys(["WORLD_SIZE", "SLURM_NTASKS"], world_size),
                **dict.fromkeys(["LOCAL_WORLD_SIZE", "SLURM_NTASKS_PER_NODE"], len(gpus)),
                **dict.fromkeys(["GROUP_WORLD_SIZE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"], len(nodes)),
                "SLURM_NODELIST": re.search(r" NodeList=(\S+)", output)[1],
                "SLURM_CPUS_ON_NODE": cpus,
                "OMP_NUM_THREADS": max(1, cpus // len(gpus)),
            })
    ranks = ranks_in(folder)
    assert len(ranks) == world_size > 1, output
    for rank, wanted in zip(ranks, expected, strict=True):
        assert {name: rank.get(name) for name in wanted} == {name: str(value) for name, value in wanted.items()}
