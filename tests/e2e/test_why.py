"""`stoker why` on the engine's jobs, and on logs.

PyTorch's failures are in tests/clients. The time limit is in test_keeper.py, which spends that minute anyway.
"""

import gzip
import json

import pytest
from harness import until

CRASH = "python3 -c '{}[\"label\"]'"


def why(box, subject=""):
    return json.loads(box.out(f"stoker why --json {subject}"))


def test_the_labelled_logs(box):
    box.sh(f"{box.tree}/tests/samples/score stoker {box.tree}/tests/samples logs")


def test_run_ends_a_failed_job_with_its_cause_and_a_sound_one_without(lab):
    lab.write("fit.py", "import os\nif os.environ['SLURM_PROCID'] == '1':\n    {}['label']\n")
    run = lab.sh("stoker run -N2 --wrap 'srun -l python3 fit.py'", check=False)
    ending = run.stderr.partition("FAILED")[2]
    assert run.returncode == 1 and "Task 1 on gpu002 raised KeyError: 'label'" in ending
    assert "Where    slurm-1.out:" in ending and "fit.py:3" in ending
    assert "Cause" not in lab.sh("stoker run --wrap 'echo error rate: 0.1'").stderr
    assert why(lab)["verdict"] == "healthy"


@pytest.mark.parametrize("flag, log", [("-o rank-%J-%t.log", "rank-1.0-1.log"), ("-e $SLURM_JOB_ID.%N", "1.gpu002")])
def test_the_logs_that_srun_names_are_read(lab, flag, log):
    lab.write("fit.py", "import os\nif os.environ['SLURM_PROCID'] == '1':\n    {}['label']\n")
    lab.write("job.sh", f"#!/bin/bash\n#SBATCH -N2\nsrun {flag} python3 fit.py\n")
    lab.sh("stoker run job.sh", check=False)
    answer = why(lab)
    assert "KeyError: 'label'" in answer["cause"] and answer["file"].endswith(f"/{log}")


def test_a_crash_that_was_reported_completed(box):
    box.write("job.sh", f"#!/bin/bash\n{CRASH}\necho Done\n")
    run = box.sh("stoker run job.sh")
    assert "raised KeyError" in run.stderr and "reported COMPLETED" in " ".join(run.stderr.split())
    box.sh("stoker run --wrap 'srun sh -c \"exit 3\" 2>/dev/null; true'")
    answer = why(box)
    assert (answer["state"], answer["verdict"], answer["line"]) == ("COMPLETED", "unexplained", None)
    assert "code 3" in answer["cause"]


def test_the_scripts_fault_is_cited_as_it_was_submitted_and_with_its_flags(lab):
    lab.write("bin/torchrun", "#!/bin/sh\necho 'OSError: [Errno 98] Address already in use'; exit 1\n")
    lab.write("job.sh", "#!/bin/bash\n#SBATCH --gpus-per-node=4\nsrun torchrun --nproc-per-node=4 fit.py\n")
    for tasks in (4, 1):
        lab.sh(f"sbatch --wait -N1 --ntasks-per-node {tasks} job.sh", check=False)
    lab.write("job.sh", "#!/bin/bash\n")
    assert why(lab, 1)["fix"].startswith("At job.sh:3: ")
    assert why(lab, 2)["signature"] == "port-in-use" and not why(lab, 2)["fix"].startswith("At job.sh")


def test_work_that_nobody_waited_for(box):
    box.write("fit.py", "import time\ntime.sleep(600)\n")
    box.write("job.sh", "#!/bin/bash\nsrun python3 fit.py &\n")
    answer = why(box, box.submit("--wait job.sh"))
    assert (answer["signature"], answer["verdict"], answer["related"][0]["line"]) == ("background", "failed", 2)


def test_a_running_job_that_is_then_cancelled(box):
    job = box.submit("--wrap 'echo started; sleep 600'")
    box.line(f"slurm-{job}.out")
    assert why(box, job)["verdict"] == "healthy"
    box.sh(f"scancel {job}")
    box.finish(job)
    answer = why(box, job)
    assert (answer["signature"], answer["line"]) == ("cancelled", 2) and "cancelled by" in answer["cause"]


def test_a_rank_has_died_and_the_job_still_runs(box):
    box.write("job.sh", f"#!/bin/bash\n{CRASH}\nsleep 600\n")
    job = box.submit("job.sh")
    until(lambda: "KeyError" in box.read(f"slurm-{job}.out"), "the crash")
    answer = why(box, job)
    assert (answer["state"], answer["verdict"]) == ("RUNNING", "failed")
    assert f"stoker cancel {job}" in " ".join(answer["details"])


def test_a_waiting_job(lab):
    first = lab.submit("-p amd --gpus=6 -t 60 --wrap 'sleep 600'")
    answer = why(lab, second := lab.submit("-p amd --gpus=4 -t 60 --wrap true"))
    assert answer["expected_start"] == pytest.approx(lab.job(first)["started"] + 3600, abs=2)
    assert "With --gpus=2 it would start now." in answer["fix"]
    assert f"afterok:{second}" in lab.out(f"stoker why {lab.submit(f'-d afterok:{second} --wrap true')}")


def test_an_array(box):
    box.write("job.sh", f"#!/bin/bash\ncase $SLURM_ARRAY_TASK_ID in 1|3) {CRASH};; 2) nonesuch;; esac\n")
    run = box.sh("stoker run --array=0-3 job.sh", check=False)
    assert "Tasks 1,3 fare alike" in run.stderr and "Task 2: A command" in run.stderr
    assert why(box, "1_2")["signature"] == "command"


def test_only_the_jobs_own_part_of_a_log_counts_and_lines_are_the_files(box):
    box.write("log", "OSError: [Errno 122] Disk quota exceeded\nsecond\n")
    box.sh("stoker run -o log --open-mode=append --wrap nonesuch", check=False)
    answer = why(box)
    assert (answer["signature"], answer["line"]) == ("command", 3)
    box.sh("rm log")
    assert "could not be had" in " ".join(why(box)["details"])


def test_a_log_needs_no_back_end_and_may_be_piped(box):
    box.write("log", "\nCUDA error: out of memory")
    assert why(box, "--on nonesuch --log log")["line"] == why(box, "--log - <log")["line"] == 2


def test_what_cannot_be_read_is_refused(box):
    box.write("packed", gzip.compress(b"KeyError: 1\n"))
    box.write("wide", "KeyError: 1\n".encode("utf-16"))
    for arguments, status, message in [
        ("", 1, "no jobs yet"),
        ("99", 1, "there is no job 99"),
        ("slurm-1.out", 2, "--log FILE"),
        ("1 --log wide", 2, "not both"),
        ("--log nonesuch", 1, "nonesuch"),
        ("--log .", 1, "Is a directory"),
        ("--log packed", 1, "zcat packed |"),
        ("--log wide", 1, "iconv -f UTF-16"),
    ]:
        done = box.sh(f"stoker why {arguments}", check=False)
        assert (done.returncode, done.stdout) == (status, "") and message in done.stderr, arguments
