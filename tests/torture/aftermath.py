"""Gathers the evidence, once the faults have stopped."""

import re
import time

from checker import NO_TASK, Record
from world import GPUS_PER_NODE, NODES, processes

PATIENCE_S = 60


def wait_for_none(things):
    """What is still there when it has long stopped changing."""
    before, deadline = None, 0
    while now := things():
        if now != before:
            before, deadline = now, time.monotonic() + PATIENCE_S
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return now


def unfinished_jobs(world):
    done = world.run("squeue", "-h", "-o", "job %i %j, %T for %r")
    return done.stdout.splitlines() + done.stderr.splitlines()


def leftovers(world):
    """Waits for the queue to empty, and then looks for whatever its jobs should have given back."""
    if stuck := wait_for_none(lambda: unfinished_jobs(world)):
        return stuck
    found = []
    for node in NODES:
        whole = ["-w", node, "--exclusive", "--mem=1", f"--gres=gpu:{GPUS_PER_NODE}", f"--immediate={PATIENCE_S}"]
        if (done := world.run("srun", "-J", "whole", *whole, "true")).returncode:
            found.append(f"a booking on {node}: {done.stderr.strip()}")
    found += wait_for_none(lambda: unfinished_jobs(world))
    found += [str(path) for folder in ("keepers", "spool") for path in world.state.glob(f"{folder}/[1-9]*")]

    def survivors():
        world.run("stoker", "engine", "stop")
        return [f"process {one.pid}: {' '.join(one.words('cmdline'))}" for one in processes()]

    return found + wait_for_none(survivors)


def records(world, orders):
    found = list(account(world, "-S2000-01-01", "-E2099-01-01"))
    # As in Slurm, a job that was never eligible is in no span of time.
    if missing := {order.id for order in orders if order.id} - {record.named_id for record in found}:
        found += account(world, "-j", ",".join(map(str, missing)))
    return [record for record in found if record.tag != "whole"]


def account(world, *selection):
    columns = "JobName,JobID,JobIDRaw,Restarts,State,ExitCode"
    done = world.run("sacct", "-nDPX", "--array", *selection, "-o", columns)
    done.check_returncode()
    for line in done.stdout.splitlines():
        tag, name, raw, run, state, code = line.split("|")
        named_id, task = re.fullmatch(r"(\d+)(?:_(\d+))?", name).groups(NO_TASK)
        yield Record(tag, task, int(run), int(raw), int(named_id), state.split()[0], int(code.split(":")[0]))


def events(world):
    for line in (world.witness / "events").read_text().splitlines():
        what, tag, task, run = line.split()
        yield what, tag, task, int(run)
