"""One fault at a time, at a chosen moment. tests/torture mixes them."""

import contextlib
import json
import os
import resource
import signal
import socket
import sqlite3
from pathlib import Path

import pytest
from harness import is_alive, parent_of, until

GATE = "until [ -e go ]; do sleep 0.02; done"


def state_of(box):
    [state] = box.folder.glob("home/state/*")
    return state


def ledger_files(box):
    return {path.name: path.read_bytes() for path in state_of(box).glob("ledger.db*")}


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


DAMAGE = {
    "header": lambda state: overwrite(state / "ledger.db", 0, b"not SQLite"),
    "table": lambda state: overwrite(state / "ledger.db", 4096, b"\xff" * 8 * 4096),
    "emptied": lambda state: os.truncate(state / "ledger.db", 0),
    "log": lambda state: overwrite(state / "ledger.db-wal", 0, b"junk"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_ledger_is_reported_and_kept_with_its_scripts(box, damage):
    box.submit("--hold --wrap true")
    box.sh("stoker engine stop; scontrol update NodeName=$(sinfo -ho %N) State=DRAIN Reason=written")
    box.kill_engine()
    state = state_of(box)
    DAMAGE[damage](state)
    before, scripts = ledger_files(box), sorted(state.glob("spool/*"))
    for command in ("squeue", "sbatch --wrap true"):
        done = box.sh(command, check=False)
        assert done.returncode == 1 and f"{state}/ledger.db" in done.stderr and "left as it is" in done.stderr
    assert (ledger_files(box), sorted(state.glob("spool/*"))) == (before, scripts)
    box.sh(f"mkdir aside; mv {state}/ledger.db* aside; squeue")


def test_a_new_ledger_does_not_take_over_old_recordings(box):
    box.sh("sbatch -W --wrap 'until [ -e $STOKER_ENGINE/recordings/1.0 ]; do sleep 0.02; done'; stoker engine stop")
    (state_of(box) / "ledger.db").unlink()
    assert box.submit("--wrap true") == 2


@pytest.mark.parametrize("has_rebooted", [True, False], ids=["rebooted", "same-boot"])
def test_a_process_with_a_dead_jobs_pid_is_not_signalled(box, has_rebooted):
    """In a PID namespace, where the next pid can be chosen."""
    box.need_namespaces()
    reboot = "import sqlite3, sys\nwith sqlite3.connect(sys.argv[1]) as db: db.execute('UPDATE engine SET boot = 1')"
    box.write("reboot.py", reboot if has_rebooted else "")
    box.write(
        "inside.sh",
        """
        sbatch -Q --wrap 'echo $$ >shell; exec sleep 1000'
        waiting=$(sbatch --parsable -d afterany:1 --wrap true)
        until [ -s shell ]; do sleep 0.02; done
        pid=$(cat shell)
        born() { cut -d' ' -f22 "/proc/$1/stat"; }
        then=$(born "$pid")
        until [ "$(born self)" -gt "$then" ]; do :; done
        others=$(cd /proc; echo [0-9]*)
        for signal in STOP KILL; do kill -$signal ${others#1 } || true; done
        until set -- /proc/[0-9]*; [ $# = 1 ]; do sleep 0.02; done
        python3 reboot.py home/state/*/ledger.db
        echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
        setsid sleep 1000 &
        [ $! = "$pid" ]
        srun -Q -d "afterok:$waiting" true
        sacct -nPX -j 1 -o State
        until [ "$(cut -d' ' -f2,3 "/proc/$pid/stat")" = '(sleep) S' ]; do [ -e "/proc/$pid" ]; done
        stoker engine stop
        """,
    )
    done = box.sh("unshare --user --map-root-user --pid --mount-proc --kill-child bash -e inside.sh")
    assert done.stdout == "NODE_FAIL\n"


@contextlib.contextmanager
def without_descriptors(box, engine):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    box.sh(f"prlimit --pid {engine} --nofile=3:")
    try:
        yield
    finally:
        box.sh(f"prlimit --pid {engine} --nofile={hard}:")


def test_a_job_waits_for_an_engine_that_has_no_descriptors(box):
    first = box.submit(f"--wrap 'echo $PPID >keeper; {GATE}'")
    second = box.submit(f"-d afterok:{first} --wrap true")
    box.line("keeper")
    with without_descriptors(box, box.engine_pid()):
        box.write("go", "")
        until(lambda: not list(state_of(box).glob(f"keepers/{first}.*.journal")), "the turn that starts the second")
    assert box.finish(second)["state"] == "COMPLETED"


def test_idle_callers_leave_descriptors_for_jobs(box):
    limited = "ulimit -n 128; sbatch --parsable"
    first = int(box.out(f"{limited} --wrap '{GATE}'"))
    box.sh(f"{limited} -d afterok:{first} --wrap 'echo ran >second'")
    with contextlib.ExitStack() as callers:
        for _ in range(150):
            callers.enter_context(socket.socket(socket.AF_UNIX)).connect(str(state_of(box) / "engine.sock"))
        box.write("go", "")
        assert box.line("second") == "ran"


def test_a_launch_that_dies_with_the_spawner_is_made_again(box):
    box.submit(f"--mem=1 --wrap 'echo $PPID >keeper; {GATE}'")
    spawner = parent_of(int(box.line("keeper")))
    box.write("go", "")
    os.kill(spawner, signal.SIGSTOP)
    job = box.submit("--mem=1 --wrap 'echo once >>runs'")
    step = box.start("srun --mem=1 echo too")
    until(lambda: (state_of(box) / f"keepers/{job}.sock").exists(), "the launch")
    os.kill(spawner, signal.SIGKILL)
    assert (box.finish(job)["state"], box.read("runs")) == ("COMPLETED", "once\n")
    assert (step.communicate()[0], step.returncode) == ("too\n", 0)


def test_an_outcome_outlasts_a_full_disk_and_a_dead_engine(box):
    box.need_namespaces()
    # The notes of so many tasks, and the outcome, outgrow the journal's first page.
    box.write("job.sh", f"#!/bin/sh\necho >started; {GATE}\nfor _ in $(seq 60); do srun true; done; exit 5\n")
    box.write(
        "inside.sh",
        """
        mkdir small; mount -t tmpfs -o size=2m small small
        export STOKER_HOME=$PWD/small/home
        sbatch -Q job.sh
        until [ -e started ]; do sleep 0.02; done
        stoker engine stop
        cat /dev/zero >small/filler || true
        touch go
        until sacct -nPX -o State 2>&1 | grep -qv RUNNING; do sleep 0.02; done
        rm small/filler
        stoker logs -f 1 || true
        sacct -nPX -o State,ExitCode
        """,
    )
    done = box.sh("unshare --user --map-root-user --pid --mount-proc --kill-child bash -e inside.sh")
    assert done.stdout == "FAILED|5:0\n"


def test_an_engine_that_starts_but_cannot_store_a_due_job_says_why(box):
    def change_ledger(statement):
        with contextlib.closing(sqlite3.connect(state_of(box) / "ledger.db")) as ledger:
            ledger.execute(statement)

    conf = "NodeName=n1 CPUs=1\nPartitionName=p Nodes=ALL Default=YES State={}\n"
    box.configure(conf.format("DOWN"))
    job = box.submit("--wrap 'echo once >>runs'")
    box.out("stoker engine stop")
    box.configure(conf.format("UP"))
    # As on a disk with room for the engine's start, and for no more.
    change_ledger("CREATE TRIGGER full BEFORE INSERT ON jobs BEGIN SELECT RAISE(FAIL, 'no room'); END")
    said = box.out("for _ in $(seq 30); do squeue 2>&1 | head -n1; done").splitlines()
    assert [line.endswith("ledger.db: no room") for line in said] == [True] * 30, said
    change_ledger("DROP TRIGGER full")
    assert (box.finish(job)["state"], box.read("runs")) == ("COMPLETED", "once\n")


def test_a_killed_meter_is_replaced_and_its_recording_goes_on(box):
    box.env |= {"FAKE_NVML_GPUS": "NVIDIA L4", "FAKE_NVML_SCRIPT": "watts=60 busy=50"}
    job = box.submit(f"--gpus=1 --wrap 'echo $PPID >keeper; {GATE}'")
    spawner = parent_of(int(box.line("keeper")))

    def report():
        return json.loads(box.out(f"stoker report --json {job}"))["jobs"][0]

    def samples():
        return sum(gpu["samples"] for gpu in report()["gpus"])

    until(lambda: samples() >= 3, "samples")
    children = Path(f"/proc/{spawner}/task/{spawner}/children").read_text().split()
    [meter] = [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "stoker-meter\n"]
    os.kill(meter, signal.SIGKILL)
    until(lambda: not is_alive(meter))
    before = samples()
    until(lambda: samples() >= before + 3, "the next meter's samples")
    box.write("go", "")
    box.finish(job)
    whole = report()
    assert any("started again" in note for note in whole["notes"])
    assert whole["gpus"][0]["mean_watts"] == pytest.approx(60, rel=0.25)
    assert int(box.out(f"sacct -nPX -j {job} -o ConsumedEnergyRaw")) > 0
