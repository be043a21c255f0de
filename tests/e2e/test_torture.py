"""The short form of `make torture`, and proof that its checker can fail."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

TORTURE = Path(__file__).resolve().parents[1] / "torture"
sys.path.append(str(TORTURE))
from checker import Evidence, Order, Record, check  # noqa: E402


def test_short_torture(box):
    box.need_namespaces()
    options = f"--jobs 200 --seed {1 if box.uid else 2} --binary {box.tree}/bin/stoker --fakes {box.tree}/fakes"
    assert "Nothing was lost" in box.out(f"{box.tree}/tests/torture/run {options}", timeout=600)


def sound_evidence():
    return Evidence(
        [Order("a", tasks=("0", "1"), status=0, id=1), Order("b", gpus=1, after="a", status=0, id=3)],
        [
            Record("a", "0", 0, 2, 1, "COMPLETED"),
            Record("a", "1", 0, 1, 1, "COMPLETED"),
            Record("b", "-", 0, 3, 3, "COMPLETED"),
        ],
        [(what, "a", task, 0) for task in "01" for what in ("start", "end")]
        + [(what, "b", "-", 0) for what in ("start", "gpu", "end")],
    )


def change(things, **fields):
    things[-1] = replace(things[-1], **fields)


BREAKAGES = {
    "task 0 is lost": lambda it: it.records.pop(0),
    "ran 2 times": lambda it: it.events.append(("start", "b", "-", 0)),
    "run 1 of task - is not in the ledger": lambda it: it.events.append(("start", "b", "-", 1)),
    "requeued unasked": lambda it: change(it.records, run=1),
    "queued twice": lambda it: it.records.append(Record("b", "-", 0, 4, 4, "CANCELLED")),
    "given out twice": lambda it: change(it.orders, id=1),
    "another id in the ledger": lambda it: change(it.orders, id=9),
    "still in use": lambda it: it.events.append(("clash", "b", "-", 0)),
    "did not get its 2 GPUs": lambda it: change(it.orders, gpus=2),
    "is still RUNNING": lambda it: change(it.records, state="RUNNING"),
    "never reached its end": lambda it: it.events.pop(),
    "not harmed, yet is NODE_FAIL": lambda it: change(it.records, state="NODE_FAIL"),
    "started before": lambda it: it.events.append(it.events.pop(3)),
    "failed without cause": lambda it: change(it.orders, status=1, errors="the engine keeps hanging up"),
    "refused, yet queued": lambda it: change(it.orders, status=1, errors="No space left on device"),
    "left behind: process 9": lambda it: it.leftovers.append("process 9"),
}


@pytest.mark.parametrize("complaint", BREAKAGES)
def test_checker_finds(complaint):
    evidence = sound_evidence()
    assert check(evidence) == []
    BREAKAGES[complaint](evidence)
    assert any(complaint in fault for fault in check(evidence))


def test_a_killed_keeper_excuses_only_its_own_run():
    evidence = sound_evidence()
    change(evidence.records, state="NODE_FAIL")
    assert check(replace(evidence, lost_keepers={(3, 0)})) == []
    assert check(replace(evidence, lost_keepers={(3, 1), (2, 0)})) != []


def test_a_job_notices_a_process_that_is_left_on_its_gpu(tmp_path):
    env = {"WITNESS": tmp_path, "TORTURE_TAG": "a", "SLURMD_NODENAME": "n", "SLURM_JOB_GPUS": "0,1", "PATH": "/bin"}
    with subprocess.Popen([TORTURE / "job.sh", "chatty", "0", "0"], env=env, stdout=subprocess.PIPE) as first:
        first.stdout.read(1)
        first.kill()  # its `head` stays, for as long as nobody reads
        first.wait()
        subprocess.run([TORTURE / "job.sh", "plain", "0", "0"], env=env | {"SLURM_JOB_GPUS": "1,2"}, check=True)
    events = (tmp_path / "events").read_text().splitlines()
    assert [line.split()[0] for line in events[-3:]] == ["clash", "gpu", "end"]
