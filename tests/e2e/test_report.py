"""Recordings of real processes, and the reports made from them."""

import csv
import io
import json
import os
import signal
import statistics

import pytest
from harness import Terminal, is_alive, until

MIB = 1 << 20

# Works for so much CPU time, holding so many MiB.
BURN = """#!/usr/bin/python3
import sys, time
held = bytearray(b"x") * (int(sys.argv[2]) << 20)
while time.process_time() < float(sys.argv[1]):
    sum(range(10000))
"""

# Exits on SIGTERM with 40 plus the number of SIGINTs. Not bash, whose `read` can hold a trap back until a line comes.
COUNTS_INTERRUPTS = """#!/usr/bin/python3
import os, signal, sys
wanted, count = {signal.SIGINT, signal.SIGTERM}, 0
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(f"ready {os.getppid()}.", flush=True)
while signal.sigwait(wanted) == signal.SIGINT:
    count += 1
    print("interrupted", flush=True)
sys.exit(40 + count)
"""
# Holds its memory until the meter has been seen to take more samples.
SHARERS = """#!/usr/bin/python3
import os, sys
shared = bytearray(b"x") * (200 << 20)
ready, go = os.pipe(), os.pipe()
for _ in range(8):
    if os.fork() == 0:
        own = bytearray(b"y") * (int(sys.argv[1]) << 20)
        os.close(go[1])
        os.write(ready[1], b".")
        os.read(go[0], 1)
        os._exit(0)
for _ in range(8):
    os.read(ready[0], 1)
print("ready", flush=True)
sys.stdin.readline()
os.close(go[1])
for _ in range(8):
    os.wait()
"""


def report(box, subject):
    [job] = json.loads(box.out(f"stoker report --json {subject}"))["jobs"]
    return job


def samples(box, subject):
    return sum(node["samples"] for node in report(box, subject)["per_node"])


def await_samples(box, subject, count):
    enough = samples(box, subject) + count
    until(lambda: samples(box, subject) >= enough, "more samples")


def meter_below(pid):
    children = open(f"/proc/{pid}/task/{pid}/children").read().split()
    return [int(child) for child in children if open(f"/proc/{child}/comm").read() == "stoker-meter\n"]


@pytest.mark.parametrize(
    "workload", ["./burn 1 150", "sh -c './burn 0.3 150; ./burn 0.3 20; ./burn 0.4 60'"], ids=["one", "in-turn"]
)
@pytest.mark.parametrize("how", ["record", "job"])
def test_cpu_time_and_peak_memory_agree_with_gnu_time(box, how, workload):
    box.write("burn", BURN)
    box.write("job.sh", f"#!/bin/sh\nexec /usr/bin/time -o truth -f '%U %S %M' {workload}\n")
    box.sh("stoker record --output r -- ./job.sh" if how == "record" else "sbatch -W job.sh")
    job = report(box, "r" if how == "record" else "1")
    user, system, kib = map(float, box.read("truth").split())
    assert job["cpu"]["seconds"] == pytest.approx(user + system, rel=0.05)
    assert job["memory"]["peak_bytes"] == pytest.approx(kib * 1024, rel=0.05)


@pytest.mark.unsanitized  # a task's peak includes the process that it was forked from
def test_a_job_shorter_than_a_sample_is_counted(box):
    box.sh("stoker record --interval 0 --output r -- dd if=/dev/zero of=/dev/null bs=40M count=1")
    job = report(box, "r")
    assert 40 * MIB < job["memory"]["peak_bytes"] < 45 * MIB
    assert job["cpu"]["seconds"] > 0
    assert job["energy"]["total"]["basis"] == "estimated"
    assert job["energy"]["gpu"] == {"joules": None, "basis": "unknown"}


@pytest.mark.parametrize("own", [0, 25])
def test_shared_pages_count_once_and_private_ones_add_up(box, own):
    box.write("sharers", SHARERS)
    recorder = box.start(f"stoker record --output r -- ./sharers {own}", stdin=-1)
    assert recorder.stdout.readline() == "ready\n"
    expected = (200 + 8 * own) * MIB
    until(lambda: (report(box, "r")["memory"]["peak_bytes"] or 0) > expected, "the memory to be weighed")
    recorder.communicate("\n")
    assert report(box, "r")["memory"]["peak_bytes"] < expected + 30 * MIB


def test_a_vfork_does_not_count_its_parents_memory_again(box):
    source = "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\nint main() { char c, *p = malloc(1 << 27);"
    box.write("v.c", source + " memset(p, 1, 1 << 27); if (!vfork()) _exit(write(1, p, 1) + read(0, &c, 1)); }")
    box.sh("cc -O0 v.c -o v")
    recorder = box.start("stoker record --output r -- ./v", stdin=-1)
    recorder.stdout.read(1)
    await_samples(box, "r", 2)
    recorder.communicate("x")
    assert report(box, "r")["memory"]["peak_bytes"] == pytest.approx(128 * MIB, rel=0.05)


def test_a_process_born_between_samples_counts_once_whatever_its_threads(box):
    threads = "[threading.Thread(target=time.sleep, args=[999], daemon=True).start() for _ in range(8)]"
    box.write("late.py", f"import threading, time\nb = b'x' * (100 << 20)\n{threads}\ninput()")
    recorder = box.start("stoker record --output r -- sh -c 'echo; read go; python3 late.py; true'", stdin=-1)
    recorder.stdout.readline()
    await_samples(box, "r", 3)
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    until(lambda: (report(box, "r")["memory"]["peak_bytes"] or 0) > 100 * MIB, "the newcomer to be seen")
    await_samples(box, "r", 2)
    recorder.communicate("\n")
    assert report(box, "r")["memory"]["peak_bytes"] < 130 * MIB


@pytest.mark.unsanitized  # a task's peak includes the process that it was forked from
def test_brief_jobs_in_a_burst_inherit_nothing_from_each_other(box):
    work = "case $SLURM_ARRAY_TASK_ID in *5) dd if=/dev/zero of=/dev/null bs=30M count=1;; esac"
    box.write("job.sh", f"#!/bin/sh\necho $SLURM_ARRAY_TASK_ID $(ls /proc/self/fd) >>seen\n{work}\n")
    box.sh("sbatch -W --output=/dev/null --array=1-200 job.sh")
    assert sorted(box.read("seen").splitlines()) == sorted(f"{task} 0 1 2 3" for task in range(1, 201))
    rows = [row.split("|") for row in box.out("sacct -nP --noconvert -o JobID,MaxRSS").splitlines() if ".batch" in row]
    large = {name for name, peak in rows if int(peak.rstrip("K") or 0) * (1024 if "K" in peak else 1) > 20 * MIB}
    assert large == {f"1_{task}.batch" for task in range(5, 200, 10)}
    jobs = json.loads(box.out("stoker report --json 1"))["jobs"]
    busy = [job["cpu"]["seconds"] for job in jobs if job["memory"]["peak_bytes"] > 20 * MIB]
    assert len(busy) == 20
    assert statistics.median(job["cpu"]["seconds"] for job in jobs) < min(busy)


def test_orphans_and_disk_traffic_count(box):
    box.write("burn", BURN)
    orphan = "(setsid sh -c './burn 0.5 1; echo >done' &); until [ -e done ]; do sleep 0.05; done"
    box.write("job.sh", f"#!/bin/sh\n{orphan}\n/usr/bin/time -o truth -f %O dd if=/dev/zero of=big bs=1M count=20\n")
    box.sh("stoker record --output r -- ./job.sh")
    job = report(box, "r")
    assert job["cpu"]["seconds"] >= 0.49
    assert job["disk"]["written_bytes"] == pytest.approx(int(box.read("truth")) * 512, abs=MIB)


@pytest.mark.parametrize(
    "command, code", [("true", 0), ("sh -c 'exit 7'", 7), ("sh -c 'kill -9 $$'", 137), ("nonesuch", 127), ("/etc", 126)]
)
def test_record_exits_as_its_command_did(box, command, code):
    assert box.sh(f"stoker record --output r -- {command}", check=False).returncode == code
    assert report(box, "r")["exit_code"] == code
    assert not (box.folder / "home").exists()


def test_record_changes_nothing_for_its_command(box):
    box.write("show", "#!/bin/sh\ncat; env | grep -v ^_= | sort; ls /proc/self/fd; grep '^Sig[BI]' /proc/self/status")
    ways = ("env", "stoker record -o r")
    plain, recorded = (box.sh(f"trap '' USR1; {how} ./show 7<&0", input="in\n") for how in ways)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, "")


def test_record_passes_signals_on_once(box):
    box.write("job", COUNTS_INTERRUPTS)
    terminal = Terminal(box, "stoker record --output r -- ./job")
    terminal.expect("ready ")
    recorder = int(terminal.expect("."))
    terminal.type("\x03")
    terminal.expect("interrupted")
    os.kill(recorder, signal.SIGTERM)
    assert terminal.exit_code() == 41


def test_record_never_overwrites_a_recording(box):
    box.sh("stoker record --output r -- true")
    again = box.sh("stoker record --output r -- touch ran", check=False)
    assert again.returncode == 2 and "holds a recording already" in again.stderr
    assert not (box.folder / "ran").exists()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_the_command_outlives_its_meter(box, fate):
    recorder = box.start("stoker record --output r -- sh -c 'echo ready; read x; exit 3'", stdin=-1)
    recorder.stdout.readline()
    [meter] = meter_below(recorder.pid)
    os.kill(meter, fate)
    recorder.stdin.close()
    assert recorder.wait() == 3
    assert report(box, "r")["state"] is None
    if fate == signal.SIGSTOP:
        os.kill(meter, signal.SIGCONT)
    until(lambda: not is_alive(meter), "the meter to exit")


def test_a_full_disk_costs_the_recording_and_not_the_command(box):
    script = "mkdir r; (ulimit -f 0; stoker record --output r -- sh -c 'exit 4') 2>&1 | cat >&2; exit ${PIPESTATUS[0]}"
    done = box.sh(script, check=False)
    assert done.returncode == 4 and "cannot write" in done.stderr


def test_a_recording_cut_at_any_byte_reports_what_it_holds(box):
    box.write("burn", BURN)
    box.sh("stoker record --interval 0.1 --output r -- ./burn 0.3 10")
    [file] = (box.folder / "r").iterdir()
    whole = file.read_bytes()
    for size in range(len(whole) + 1):
        box.write(f"cut/{size:04}/{file.name}", whole[:size])
    jobs = json.loads(box.out("stoker report --json cut/*"))["jobs"]
    seconds = [job["cpu"]["seconds"] or 0 for job in jobs]
    assert len(jobs) == len(whole) + 1 and seconds == sorted(seconds) and seconds[-2] >= 0.29
    assert [job["state"] for job in jobs] == [None] * len(whole) + ["COMPLETED"]


def test_a_running_job_is_reported_and_then_advised(box):
    job = box.submit("--mem=2G --time=600 --acctg-freq=task=1 --wrap 'until [ -e stop ]; do sleep 0.1; done'")
    await_samples(box, job, 8)
    running = report(box, job)
    assert (running["state"], running["exit_code"], running["advice"]) == ("RUNNING", None, [])
    assert running["energy"]["total"]["joules"] > 0
    box.write("stop", "")
    box.finish(job)
    text = box.out(f"stoker seff {job}")
    assert "#SBATCH --mem=256M" in text and "#SBATCH --time=00:05:00" in text
    assert text == box.out("stoker report")


@pytest.mark.unsanitized  # a task's peak includes the process that it was forked from
def test_each_virtual_node_has_its_own_figures(lab):
    lab.write("burn", BURN)
    lab.write("job.sh", "#!/bin/sh\nsrun sh -c '[ $SLURM_PROCID = 0 ] || exec ./burn 0.6 80'\n")
    lab.sh("sbatch -W -N2 --gres=gpu:1 job.sh")
    job = report(lab, 1)
    first, second = job["per_node"]
    assert job["nodes"] == ["gpu001", "gpu002"]
    assert second["cpu"]["seconds"] >= 0.59 > first["cpu"]["seconds"]
    assert second["memory"]["peak_bytes"] > 80 * MIB > first["memory"]["peak_bytes"]
    assert [(gpu["virtual"], gpu["utilization_percent"], gpu["energy"]["joules"]) for gpu in job["gpus"]] == [
        (True, None, None)
    ] * 2


def test_a_recording_on_a_virtual_node_leaves_the_real_gpus_out(lab):
    lab.sh("sbatch -W --gres=gpu:1 --wrap 'stoker record -o r true'", env={"FAKE_NVML_GPUS": "NVIDIA L4"})
    assert report(lab, "r")["gpus"] == []


# codecarbon#335: the last task of an array was charged the whole node.
def test_an_array_is_a_table_with_totals(lab):
    lab.sh("sbatch -W -A physics -c2 --array=1-3 --wrap 'sleep 0.1'; sbatch -W -A art --wrap true")
    found = json.loads(lab.out("stoker report --json --since 1h"))
    assert [job["cpu"]["count"] for job in found["jobs"]] == [2, 2, 2, 1]
    assert [(group["name"], group["jobs"]) for group in found["total"]["by_account"]] == [("art", 1), ("physics", 3)]
    assert found["total"]["energy"]["total"]["joules"] == pytest.approx(
        sum(job["energy"]["total"]["joules"] for job in found["jobs"])
    )
    rows = [line.split()[0] for line in lab.out("stoker report 1 1_2 --by user").splitlines() if line]
    assert rows[:6] == ["JOB", "1_1", "1_2", "1_3", "USER", lab.out("id -un")]


def test_csv_adds_to_what_the_file_holds(box):
    box.sh("sbatch -W -J 'a,\"b\"\nc' --wrap true; sbatch -W -J second --wrap true")
    box.sh("for job in 1 2 1; do stoker report $job --csv emissions.csv; done")
    rows = list(csv.DictReader(io.StringIO(box.read("emissions.csv"))))
    assert len(rows) == 2 and rows[0]["project_name"] == "second"
    box.write("other.csv", "a,b\n1,2\n")
    refused = box.sh("stoker report 1 --csv other.csv", check=False)
    assert refused.returncode == 1 and box.read("other.csv") == "a,b\n1,2\n"


def test_the_sites_names_work_inside_a_job(box):
    box.sh("sbatch -W --wrap true; sbatch -W -o out --wrap 'seff 1; profile_plot 1'")
    assert "Job 1 (wrap) COMPLETED" in box.read("out")
    assert (box.folder / "1_profile.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "command, code, message",
    [
        ("stoker report 99", 1, "there is no job 99"),
        ("stoker report nonesuch", 1, "neither a job id nor a recording"),
        ("stoker report bin", 1, "holds no recording"),
        ("stoker report /etc/passwd", 1, "/etc/passwd: it is not a recording"),
        ("stoker report --since soon", 2, "not a time"),
        ("stoker record -- true", 2, "--output"),
        ("stoker record --interval nan -o r true", 2, "not a number of seconds"),
        ("sbatch --acctg-freq=0.5 --wrap true", 255, "Invalid --acctg-freq specification"),
        ("sbatch --profile=tasks --wrap true", 255, "invalid --profile=tasks option"),
    ],
)
def test_mistakes_are_named(box, command, code, message):
    done = box.sh(command, check=False)
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr


def test_a_recording_of_version_1_reads_as_it_did(box):
    job = report(box, box.tree / "examples/simulated-run")
    assert (job["name"], job["state"], job["nodes"]) == ("train", "COMPLETED", ["vm"])
    assert job["energy"]["total"]["joules"] == pytest.approx(718930, abs=1)
    assert [round(gpu["utilization_percent"]) for gpu in job["gpus"]] == [80, 80, 80, 0]
    assert job["memory"] == {"requested_bytes": 20 << 30, "peak_bytes": 2943268 << 10}
