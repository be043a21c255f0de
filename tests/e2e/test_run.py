"""`stoker run`, `jobs`, `logs` and `cancel`."""

import json
import re
import signal

import pytest
from harness import Terminal

GATE = "until [ -e go ]; do sleep 0.02; done"


def script(box, body, *directives):
    box.write("job.sh", "#!/bin/bash\n" + "".join(f"#SBATCH {line}\n" for line in directives) + body + "\n")


def test_follows_the_output_reports_and_exits_as_the_job_did(box):
    script(box, 'echo "[$1]"; echo oops >&2; exit 7', "-J fit -p any -A any -q any", "--mem=300M -t 5 -e errors")
    run = box.sh("stoker run job.sh 'a b'", check=False)
    assert (run.returncode, run.stdout) == (7, "[a b]\n")
    for expected in ("oops\n", "Job 1 (fit) FAILED: exit code 7", "of a 5 min limit", "of 300 MiB requested", "none"):
        assert expected in run.stderr


def test_report_measures_cpu_and_the_memory_of_all_processes(box):
    box.write("hog.py", "import time\nheld = b'x' * (100 << 20)\nwhile time.process_time() < 1: pass\ntime.sleep(6)")
    script(box, "python3 hog.py & python3 hog.py; wait", "--mem=1G")
    box.sh("stoker run job.sh")
    job = box.job(1)
    assert 2 <= job["cpu"]["seconds"] < 3
    assert 200 << 20 <= job["memory"]["peak_bytes"] < 260 << 20


def test_never_shows_an_older_log_of_the_same_name(box):
    box.write("log", "old\n")
    assert box.out("stoker run -o log --wrap 'echo first'") == "first"
    assert box.out("stoker run -o log --open-mode=append --wrap 'echo second'") == "second"
    assert box.read("log") == "first\nsecond\n"


def test_says_why_it_waits_and_when_it_should_start(lab):
    lab.submit(f"-p amd --gpus=8 -t 30 --wrap '{GATE}'")
    run = lab.start("stoker run -p amd --gpus=2 --wrap 'echo ran'")
    run.stderr.readline()
    waiting = run.stderr.readline()
    assert re.search(r"waiting\. Resources: it needs 2 GPUs, with 0 free\. It should start by \d\d:\d\d", waiting)
    lab.write("go", "")
    out, err = run.communicate()
    assert out == "ran\n" and "has started on amd001" in err


def test_what_does_not_fit_is_named_and_rehearse_is_offered(box):
    script(box, "true", "--nodes=2 --gres=gpu:a100:4 --mem=9000T")
    run = box.sh("stoker run job.sh", check=False)
    assert run.returncode == 1
    for expected in ("2 nodes", "4 a100 GPUs", "of memory", "--rehearse"):
        assert expected in run.stderr
    assert box.out("squeue -h") == ""


def test_refuses_what_sbatch_queues_for_ever_with_a_warning(lab):
    run = lab.sh("stoker run -p debug -t 31 --wrap true", check=False)
    assert run.returncode == 1 and "at most --time=00:30:00" in run.stderr
    assert "wait for ever" in lab.sh("sbatch -p debug -t 31 --wrap true").stderr
    assert lab.out("squeue -h -o %r") == "PartitionTimeLimit"


def test_unknown_option_gets_file_line_and_the_nearest_name(box):
    script(box, "true", "--time=15", "--gpu-per-node=l4:1")
    for command, status in (("stoker run", 2), ("sbatch", 255)):
        refusal = box.sh(f"{command} job.sh", check=False)
        assert refusal.returncode == status
        assert "job.sh:3: " in refusal.stderr and "--gpus-per-node?" in refusal.stderr


@pytest.mark.parametrize(
    "damage, cause, sbatch_status",
    [
        (lambda text: text.replace("\n", "\r\n"), "CRLF", 1),
        (lambda text: "\ufeff" + text, "BOM", 1),
        (lambda text: text.replace("\n\n", "\n\u00a0\n"), "no-break space", 0),
    ],
    ids=["crlf", "bom", "no-break-space"],
)
def test_damaged_script_runs_as_meant_and_sbatch_names_the_cause(box, damage, cause, sbatch_status):
    text = damage("#!/bin/bash -e\n\n#SBATCH -J meant\n\necho $SLURM_JOB_NAME\n")
    path = box.write("job.sh", text)
    run = box.sh("stoker run job.sh")
    assert run.stdout == "meant\n" and cause in run.stderr
    assert path.read_bytes() == text.encode()

    sbatch = box.sh("sbatch --hold job.sh", check=False)
    assert sbatch.returncode == sbatch_status and cause in sbatch.stderr
    assert box.out("squeue -h -o %j") == ("job.sh" if sbatch_status == 0 else "")


def test_job_that_cannot_start_says_why(box):
    run = box.sh("stoker run --chdir=nowhere --wrap true", check=False)
    assert run.returncode == 1 and f"its working folder {box.folder}/nowhere does not exist" in run.stderr
    run = box.sh("stoker run -o /proc/log --wrap true", check=False)
    assert run.returncode == 1 and "could not start: cannot open /proc/log" in run.stderr


def test_ctrl_c_asks_and_can_keep_watching_or_cancel(box):
    terminal = Terminal(box, f"stoker run --wrap 'echo up; {GATE}'")
    terminal.expect("up")
    for answer, reply in (("k", "still watching"), ("c", "cancelling")):
        terminal.type("\x03")
        terminal.expect("[c]ancel job 1, [d]etach")
        terminal.type(f"{answer}\n")
        terminal.expect(reply)
    terminal.expect("CANCELLED")
    assert terminal.exit_code() == 128 + signal.SIGTERM


def test_ctrl_c_can_detach_and_logs_takes_over(box):
    terminal = Terminal(box, f"stoker run --wrap 'echo up; {GATE}; echo over'")
    terminal.expect("up")
    terminal.type("\x03")
    terminal.expect("[d]etach")
    terminal.type("d\n")
    terminal.expect("stoker logs -f 1")
    assert terminal.exit_code() == 0

    logs = box.start("stoker logs -f 1")
    assert logs.stdout.readline() == "up\n"
    box.write("go", "")
    assert logs.stdout.read() == "over\n" and logs.wait() == 0


def test_interrupt_with_nobody_to_ask_leaves_the_job_running(box):
    run = box.start(f"stoker run --wrap 'echo up; {GATE}'")
    run.stdout.readline()
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130 and box.job(1)["state"] == "RUNNING"


def test_log_cannot_steer_the_terminal(box):
    script(box, r"printf '\033]0;title\007\033[31mred\n'")
    terminal = Terminal(box, "stoker run job.sh")
    terminal.expect("\\x1b]0;title\\x07\x1b[31mred")
    assert box.out("stoker logs") == "\x1b]0;title\x07\x1b[31mred"


def test_detach_jobs_and_cancel(box):
    assert box.sh(f"stoker run --detach -J 'a b' --wrap '{GATE}'").stdout == "1\n"
    assert re.search(r"^1 +a b +RUNNING", box.out("stoker jobs"), re.M)
    box.sh("stoker cancel 1")
    assert box.finish(1)["state"] == "CANCELLED"
    assert "ended already" in box.sh("stoker cancel 1").stderr
    for command in ("cancel 99", "logs 99", "jobs 99"):
        refusal = box.sh(f"stoker {command}", check=False)
        assert refusal.returncode == 1 and "there is no job 99" in refusal.stderr


def test_array_shows_every_task_and_the_one_that_failed(box):
    run = box.sh("stoker run --array=1-3 --wrap 'echo task $SLURM_ARRAY_TASK_ID; [ $SLURM_ARRAY_TASK_ID != 2 ]'", False)
    assert sorted(run.stdout.splitlines()) == ["task 1", "task 2", "task 3"]
    assert run.returncode == 1 and "2 COMPLETED, 1 FAILED" in run.stderr and "Job 1_2 " in run.stderr
    assert box.out("stoker logs 1_3") == "task 3"


def test_never_guesses_when_a_real_slurm_is_at_hand(box):
    box.write("site/sbatch", "#!/bin/sh\nexit 99\n")
    elsewhere = {"STOKER_ON": "", "PATH": f"{box.folder}/site:{box.env['PATH']}"}
    refusal = box.sh("stoker run --wrap true", check=False, env=elsewhere)
    assert refusal.returncode == 2 and "--on local" in refusal.stderr
    for way in ("run --on local", "run --rehearse", "sandbox -- stoker run"):
        assert box.out(f"stoker {way} --wrap 'srun echo ours'", env=elsewhere) == "ours"


@pytest.mark.parametrize("verb", "run jobs logs cancel sandbox engine link sbatch srun salloc scancel scontrol".split())
def test_help_has_an_example_and_starts_nothing(box, verb):
    assert "Example:" in box.out(f"stoker {verb} --help")
    assert not (box.folder / "home").exists()


def test_misuse_exits_2(box):
    for command in ("", "rum", "run", "run --nonsense x", "cancel x", "engine", "link", "jobs --on elsewhere"):
        assert box.sh(f"stoker {command}", check=False).returncode == 2, command
    assert json.loads(box.out("stoker jobs --json")) == {"jobs": []}


def test_log_that_is_our_own_output_is_not_fed_to_itself(box):
    assert (
        box.out("stoker run -o /dev/stdout --wrap 'echo once' >a; stoker run -o b --wrap 'echo only' >b; cat a b")
        == "once\nonly"
    )


def test_last_words_that_empty_the_log_are_shown(box):
    run = box.start(f"stoker run --wrap 'echo a long first line; {GATE}; echo fatal >/dev/stderr'")
    run.stdout.readline()
    box.write("go", "")
    assert run.stdout.read() == "fatal\n"


def test_tasks_that_share_a_log_are_shown_once(box):
    lines = box.out("stoker run --array=1-3 -o log --open-mode=append --wrap 'echo $SLURM_ARRAY_TASK_ID'").split()
    assert sorted(lines) == ["1", "2", "3"]


def test_a_shared_log_is_shown_from_the_task_that_wrote_first(box):
    box.write("log", "old\n")
    array = box.submit("--hold --array=1-2 -o log --open-mode=append --wrap 'echo $SLURM_ARRAY_TASK_ID'")
    for task in (2, 1):
        box.sh(f"scontrol release {array}_{task}")
        box.finish(f"{array}_{task}")
    assert sorted(box.out(f"stoker logs {array}").split()) == ["1", "2"]
    assert f"there is no job {array}_9" in box.sh(f"! stoker logs {array}_9").stderr


def test_scontrol_survives_requeueing_its_own_job(box):
    # Only once: on a slow machine, the first tasks would come back for ever and keep the last ones out.
    box.write(
        "job.sh",
        '#!/bin/bash\n[ "${SLURM_RESTART_COUNT:-0}" = 0 ] || exit 0\n'
        "trap : TERM; scontrol requeue $SLURM_JOB_ID; echo $? >status$SLURM_ARRAY_TASK_ID",
    )
    box.submit("--array=1-10 job.sh")
    assert [box.line(f"status{task}") for task in range(1, 11)] == ["0"] * 10


def test_does_not_wait_for_a_dependency_that_has_failed(box):
    run = box.sh("sbatch -W --wrap false; stoker run -d afterok:1 --wrap true", check=False)
    assert run.returncode == 1 and "can never start, because of afterok:1(failed)" in run.stderr


def test_warns_of_lines_that_do_not_mean_what_they_seem_to(box):
    box.write("job.sh", "#!/bin/sh\n#SBATCH -o $HOME/log\ntrue\n#SBATCH --gpus=1\n")
    remarks = box.sh("sbatch job.sh").stderr
    assert "job.sh:3: this first command ends the header" in remarks and "$HOME/log is taken as it stands" in remarks
    remarks = box.sh("stoker run --force job.sh").stderr
    assert "the first command, on line 3" in remarks and "takes $HOME literally" in remarks
    box.write("job.sh", "#!/bin/sh\ncat <<END\n#SBATCH --gpus=1\nEND\n")
    assert "warning" not in box.sh("stoker run job.sh").stderr
