"""Generated resource requests get the same verdict, allocation and environment from Slurm and from stoker."""

import os
import random
import re
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SEED = int(os.environ.get("SEED", 1))
COUNT = int(os.environ.get("COUNT", 200))

# Who, where and when: not what the request decides.
CIRCUMSTANCE = r"JOB_?ID|TASK_PID|CONF|SUBMIT_\w+|JOB_(ACCOUNT|QOS)"


MISHANDLED = [
    ("--gpus=", "--cpus-per-gpu"),
    ("--gpus=", "--ntasks-per-node", r"^(?!.*-N\d )"),
    ("--gpus-per-task", "--mem-per-gpu=100G"),
    ("-N1-2", "--gpus-per-task|--mem-per-gpu"),
]


def release_differences():
    """The variables in the table of docs/differences.md that sets the lab's Slurm against the newest."""
    table = (TESTS.parent / "docs/differences.md").read_text().partition("## Slurm 22.05")[2]
    return "|".join(re.findall(r"`SLURM_(\w+)`", table))


def is_mishandled(request):
    """By Slurm 22.05, as docs/differences.md lists."""
    return any(all(re.search(pattern, request) for pattern in patterns) for patterns in MISHANDLED)


def generate(rng):
    pick = rng.choice
    partition, gpu_type = pick([("gpu", "a100")] * 4 + [("amd", "mi250x"), ("debug", "a100"), ("cpu", "a100")])
    typed = pick(["", "", f"{gpu_type}:"])
    nodes = pick(["", "", "-N1", "-N1", "-N2", "-N2", "-N2", "-N1-2", "-N3"])
    tasks = pick(["", f"-n{pick([1, 2, 3, 4, 5, 8, 40])}", f"--ntasks-per-node={pick([1, 2, 4, 8])}"])
    per_node, total = pick([1, 2, 4, 4, 5]), pick([2, 3, 4, 6, 8])
    gpus = pick(
        [
            "",
            f"--gres=gpu:{typed}{per_node}",
            f"--gpus-per-node={typed}{per_node}",
            f"--gpus={typed}{total}",
            f"--gpus-per-task={pick([1, 1, 2])}" if tasks else "",
        ]
    )
    cpus = pick(["", f"-c{pick([1, 2, 4, 8, 12, 33])}", f"--cpus-per-gpu={pick([2, 8])}" if gpus else ""])
    memory = pick(
        [
            "",
            f"--mem={pick(['0', '500', '64G', '200G', '300G'])}",
            f"--mem-per-cpu={pick(['2G', '20G'])}",
            f"--mem-per-gpu={pick(['8G', '100G'])}" if gpus else "",
        ]
    )
    extra = pick([""] * 6 + ["--exclusive", "-t 45", "-C nvidia", "-w gpu002", "-x gpu001"])
    return " ".join(filter(None, [f"-p {partition}", nodes, tasks, gpus, cpus, memory, extra]))


def outcomes(text):
    ignored = re.compile(rf"batch SLURM_({CIRCUMSTANCE}|{release_differences()})=")
    records = (record.splitlines() for record in re.split(r"^request ", text, flags=re.M)[1:])
    return {request: [line for line in lines if not ignored.match(line)] for request, *lines in records}


def test_generated_requests(slurm, tmp_path):
    rng = random.Random(SEED)
    requests = [request for request in dict.fromkeys(generate(rng) for _ in range(COUNT)) if not is_mishandled(request)]
    (tmp_path / "requests").write_text("".join(f"{request}\n" for request in requests))
    probe = f"bash {TESTS}/slurm_lab/probe.sh <requests"
    sandbox = [slurm.stoker, "sandbox", "--cluster", TESTS / "lab-cluster", "--", "bash", "-c", probe]

    theirs = outcomes(slurm.sh(probe, tmp_path).stdout)
    ours = outcomes(subprocess.run(sandbox, cwd=tmp_path, env=slurm.env, capture_output=True, text=True).stdout)

    assert list(theirs) == list(ours) == requests
    assert {"refused", "waits", "allocation"} == {lines[0].split()[0] for lines in theirs.values()}
    disagreements = [
        f"{request}\n   Slurm: {[line for line in theirs[request] if line not in ours[request]][:6]}"
        f"\n  stoker: {[line for line in ours[request] if line not in theirs[request]][:6]}"
        for request in requests
        if ours[request] != theirs[request]
    ]
    assert not disagreements, "\n".join(disagreements)
