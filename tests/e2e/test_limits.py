"""Input past a stated limit is refused by name, before it has cost much memory or time."""

import pytest

pytestmark = pytest.mark.unsanitized

# For each process, the engine among them. CPU time does not depend on what else the machine is doing.
CAPS = "ulimit -v 262144 -t 5"
NODE = "NodeName=n CPUs=4 RealMemory=4000\nPartitionName=p Nodes=ALL Default=YES\n"
LONG = "n" * 200
ENDLESS = "<(echo '#!/bin/sh'; yes)"


def repeated(text, times):
    return f"$(printf '{text}%.0s' {{1..{times}}})"


def script(line):
    return f"printf '#!/bin/bash\\n%s\\n' \"{line}\" >job.sh"


def cluster(lines):
    return f"mkdir -p site; printf '{lines}\\n' >site/slurm.conf; stoker sandbox --cluster site -- true"


def includes(depth, each):
    files = f'for i in {{1..{depth}}}; do printf "Include $((i + 1))\\n%.0s" {{1..{each}}} >site/$i; done'
    return f"mkdir -p site; {files}; : >site/{depth + 1}; {cluster('Include 1')}"


def sacctmgr(words):
    return f"stoker sacctmgr -i {words}"


REFUSALS = {
    "script": (f"sbatch {ENDLESS}", "4 MiB"),
    "script on stdin": (f"sbatch < {ENDLESS}", "4 MiB"),
    "script to run": (f"stoker run {ENDLESS}", "4 MiB"),
    "script to check": (f"stoker check {ENDLESS}", "4 MiB"),
    "table of programs": ("srun --multi-prog <(yes '0 true')", "4 MiB"),
    "arguments": (f"{script('true')}; sbatch job.sh $(yes {LONG} | head -n 5300)", "1 MiB"),
    "export file": ("sbatch --export-file=<(yes A=b | tr '\\n' '\\0') --wrap true", "1 MiB"),
    "host range": ("scontrol show hostnames 'n[0-1000000]'", "1000000 names"),
    "host product": ("scontrol show hostnames 'n[1-999999]x[1-999999]y[1-999999]'", "1000000 names"),
    "host sum": (f"scontrol show hostnames '{LONG}[1-1000000],x'", "1000000 names"),
    "host name": (f"scontrol show hostnames \"n[1-1000000]{repeated('[1]', 300)}\"", "255 characters"),
    "hosts of a job": (f"sbatch -w '{LONG}[1-1000000],x' --wrap true", "1000000 names"),
    "hosts of a filter": ("squeue -w 'n[1-999999999999]'", "1000000 names"),
    "node file": ("sbatch --nodefile=<(yes n) --wrap true", "32 MiB"),
    "host file": ("scontrol show hostlist <(yes n)", "64 MiB"),
    "array": ("sbatch -a 0-1000000 --wrap true", "1000000 tasks"),
    "array sum": (f"sbatch -a {repeated('1-999999,', 1000)}1 --wrap true", "1000000 tasks"),
    "tasks to cancel": ("scancel '1_[0-2000000000]'", "1000000 tasks"),
    "step": ("srun -O -n 65537 true", "65536 tasks"),
    "shell nesting": (f"{script(repeated('( ', 100000))}; stoker check job.sh", "200 deep"),
    "substitutions": (f"{script(repeated('$(', 100000))}; stoker check job.sh", "200 deep"),
    "constraint": (f"sbatch -C \"{repeated('(', 50000)}a{repeated(')', 50000)}\" --wrap true", "200 deep"),
    "include depth": (includes(16, 1), "16 deep"),
    "include breadth": (includes(15, 10), "10000 files"),
    "configuration": ("mkdir -p site; ln -sf /dev/zero site/more; " + cluster("Include more"), "64 MiB"),
    "nodes": (cluster("NodeName=a[1-999999]\\nNodeName=b[1-2]"), "1000000 nodes"),
    "CPUs of a node": (cluster("NodeName=n Sockets=256 CoresPerSocket=256\\nPartitionName=p Nodes=n"), "65535 CPUs"),
    "GPUs of a node": (cluster("NodeName=n Gres=gpu:2000000000"), "1024 GPUs"),
    "GPU types": (cluster("NodeName=n Gres=" + ",".join(f"gpu:t{i}:1" for i in range(9))), "8 types"),
    "GPUs of a cluster": (cluster("NodeName=n[1-100000] Gres=gpu:1024"), "1000000 GPUs"),
    "rehearsal": ("stoker run --rehearse -N 10001 --wrap true", "10000 nodes"),
    "column of squeue": ("squeue -o %2000000000i", "10000 wide"),
    "column of sacct": ("sacct -o JobID%2000000000", "10000 wide"),
    "QOS": (sacctmgr("add qos $(seq -s, -f q%g 256)"), "256 QOS"),
    "accounts": (sacctmgr("add account $(seq -s, -f a%g 20000)"), "20000 associations"),
    "associations": (
        sacctmgr("add account $(seq -s, -f a%g 1000) >/dev/null; ")
        + sacctmgr("add user $(seq -s, -f u%g 10000) account=$(seq -s, -f a%g 1000)"),
        "20000 associations",
    ),
    "levels of accounts": (
        "above=root; for i in {1..33}; do " + sacctmgr("add account l$i parent=$above || exit; above=l$i; done"),
        "32 deep",
    ),
    "reservations": (
        "for i in {1..1001}; do scontrol create reservation=r$i starttime=now+${i}days duration=1 users=$UID nodes=n"
        " >/dev/null || exit; done",
        "at most 1000",
    ),
    "queue": ("sbatch -H --wrap true && sbatch -H --wrap true && sbatch -H --wrap true", "at most 2 jobs"),
}


def test_each_limit_is_refused_under_a_cap(box):
    box.configure(NODE + "MaxJobCount=2\n")
    box.sh(f"{CAPS}; sinfo")
    engine = box.engine_pid()
    faults = {}
    for name, (command, limit) in REFUSALS.items():
        done = box.sh(f"{CAPS}; {command}", check=False)
        if done.returncode not in (1, 2, 255) or limit not in done.stdout + done.stderr:
            faults[name] = f"exit {done.returncode}: {(done.stdout + done.stderr)[-300:]}"
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    assert box.engine_pid() == engine


def test_array_tasks_count_towards_the_queues_limit(box):
    box.configure(NODE + "MaxArraySize=1000000\n")
    million = "sbatch -H -a 0-999999 --wrap true"
    box.sh(f"{CAPS}; {million} && {million}")
    assert "limit of 2000000 jobs" in box.sh(f"{CAPS}; sbatch -H -a 0 --wrap true", check=False).stderr
    listing = box.sh(f"{CAPS}; squeue -r", check=False)
    assert (listing.returncode, listing.stderr.splitlines()[0]) == (1, "stoker: error: out of memory")
    box.sh(f"{CAPS}; scancel 1 && {million}")
