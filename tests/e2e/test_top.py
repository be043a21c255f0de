"""stoker top, gpus and shell in a real terminal. tests/slurm_lab has them on each back end."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import Terminal, Tmux, until
from test_gpu_box import Rig, outsider

HOSTILE = "<script>\x1b]0;owned\x07\x1b[41m"
HOSTILE_SHOWN = r"<script>\x1b]0;owned\x07\x1b[41m"


@pytest.fixture
def rig(box):
    """Three GPUs, the last of which is never used."""
    box.env |= {
        "FAKE_NVML_GPUS": ";".join(["NVIDIA H100 80GB HBM3"] * 3),
        "FAKE_NVML_SCRIPT": "watts=600 busy=91 mib=40960;watts=500 busy=77 mib=20480;watts=70 busy=0",
    }
    return box


def start(box, options, body="sleep 600"):
    job = box.submit(f'--mem=64M {options} --wrap "$BODY"', env={"BODY": body})
    until(lambda: box.job(job)["started"], "the job to start")
    return job


def top_pid(tmux):
    """The last in the line of the pane's descendants."""
    pid = tmux.do("display", "-p", "#{pane_pid}").strip()
    while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        pid = children[0]
    return int(pid)


def modes(tmux):
    return tmux.do("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}").strip()


def test_top_shows_each_gpu_the_energy_and_the_log_as_it_grows(rig):
    body = "echo first; until [ -e go ]; do sleep 0.05; done; echo second; sleep 600"
    job = start(rig, "-J fit --gpus=2 -t 90", body)
    with Tmux(rig) as tmux:
        tmux.enter("stoker top")
        tmux.expect(rf"^>{job} +fit +RUNNING")
        tmux.expect(r"GPU 0 .* 91% .* 40 GiB .* 600 W[\s\S]*GPU 1 .* 77% .* 20 GiB .* 500 W")
        tmux.expect(r"2 of 3 GPUs used[\s\S]*CPU .* of 1 busy[\s\S]*Energy [\d.]+ (J|Wh) [\s\S]*^first *$")
        rig.write("go", "")
        tmux.expect(r"^second *$")
        tmux.do("resize-window", "-x", 132, "-y", 43)
        tmux.expect(r"PARTITION[\s\S]*^─ Log ─{114} following ─$")
        assert "q quit" in tmux.screen().splitlines()[42]


def test_top_says_why_filters_and_cancels_after_asking(rig):
    failed = start(rig, "-J broken", "python3 -c 'import nothing_here'")
    rig.finish(failed)
    running = start(rig, "-J hog --gpus=3 -t 90")
    waiting = rig.submit("-J patient --mem=64M --gpus=1 --wrap true")
    with Tmux(rig) as tmux:
        tmux.enter(f"stoker top {failed}")
        tmux.expect(r"Why +The job lacks a Python module")
        tmux.enter("fPATIENT")
        tmux.expect(rf"^>{waiting} +patient[\s\S]*Why .* what it needs is in use")
        assert "hog" not in tmux.screen()
        tmux.do("send-keys", "f", "C-u")
        tmux.enter("hog")
        tmux.expect(rf"^>{running} ")
        tmux.do("send-keys", "c", "n")
        tmux.expect(f"Job {running} was left alone")
        assert rig.job(running)["state"] == "RUNNING"
        tmux.do("send-keys", "c", "y")
        tmux.expect(rf"^>{running} +hog +CANCELLED")
    assert rig.finish(waiting)["state"] == "COMPLETED"


def test_top_searches_the_end_of_a_large_log_and_has_the_errors_too(box):
    body = "seq 3000000; echo Needle; seq 200; echo complaint >&2"
    box.finish(start(box, "-e errors", body))
    with Tmux(box) as tmux:
        tmux.enter("stoker top")
        tmux.expect(r"^200 *$")
        tmux.enter("/needle")
        tmux.expect(r"^3000000 *\nNeedle *$")
        tmux.do("send-keys", "e")
        tmux.expect(r"^complaint *$")


def test_names_and_logs_stay_text_and_wide_ones_keep_the_columns(rig):
    rig.env["NAME"] = HOSTILE
    start(rig, '-J "$NAME" --gpus=1', 'echo "$SLURM_JOB_NAME"; sleep 600')
    rig.submit("-J 模型模型 --hold --wrap true")
    rig.submit("-J eight--8 --hold --wrap true")
    with Tmux(rig) as tmux:
        tmux.enter("NO_COLOR=1 stoker top")
        tmux.expect(r"^<script>\\x1b\]0;owned\\x07 *$")
        assert tmux.expect(r"模型模型( +)PENDING")[1] == tmux.expect(r"eight--8( +)PENDING")[1]
        assert "owned" not in tmux.do("display", "-p", "#{pane_title}")
        codes = set(re.findall(r"\x1b\[([\d;]*)m", tmux.do("capture-pane", "-p", "-e")))
        assert "7" in codes and not any(re.search(r"\b[34][0-8]\b", code) for code in codes)
    for command in ("stoker top", "stoker gpus"):
        assert "\x1b" not in (shown := rig.out(command)) and HOSTILE_SHOWN[:12] in shown


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGABRT])
def test_the_terminal_is_put_back_however_top_ends(box, ending):
    with Tmux(box) as tmux:
        # Unlike bash, dash does not mend the terminal after a program that was killed.
        tmux.launch("exec dash")
        tmux.enter('ulimit -c 0; before=$(stty -g); stoker top; [ "$before" = "$(stty -g)" ]; echo "same=$?"')
        tmux.expect("You have no jobs")
        assert modes(tmux) == "1 0 0"
        if isinstance(ending, str):
            tmux.do("send-keys", ending)
        else:
            os.kill(top_pid(tmux), ending)
        tmux.expect("same=0")
        assert modes(tmux) == "0 1 1"


def test_top_can_be_suspended_and_ends_with_its_terminal(box):
    with Tmux(box) as tmux:
        tmux.enter("stoker top")
        tmux.expect("You have no jobs")
        tmux.do("send-keys", "C-z")
        tmux.expect("Stopped")
        assert modes(tmux) == "0 1 1"
        tmux.enter("fg")
        tmux.expect("You have no jobs")
    terminal = Terminal(box, "stoker top")
    terminal.expect("You have no jobs")
    terminal.hang_up()
    assert terminal.exit_code() != 0


def test_top_outlives_the_engine(box):
    job = start(box, "-J steady")
    with Tmux(box) as tmux:
        tmux.enter("stoker top")
        tmux.expect("steady")
        box.kill_engine()
        box.sh(f"scancel {job}")
        tmux.expect("steady +CANCELLED")


def test_piped_top_prints_one_snapshot(rig):
    start(rig, "-J fit --gpus=1", "echo hello; sleep 600")
    until(lambda: re.search(r"GPU 0 .* 91% [\s\S]*^hello$", rig.out("stoker top"), re.M), "a reading")
    assert rig.out("LC_ALL=C stoker top").isascii()
    assert "there is no job 99" in rig.sh("stoker top 99", check=False).stderr


def test_top_names_withheld_gpus_and_counts_shards(box):
    gpus = Rig(box, 3, "Gres=gpu:a100:3,shard:12")
    job = start(box, "-J small --gres=shard:2")
    pid = outsider(box)
    gpus.state(f"compute 1 {pid} 3000", "script 2 fail=15")
    screen = (
        rf"1 of 3 GPUs used, 2 withheld .*\n localhost: GPU 1 is in use outside the queue, by process {pid} \(trainer.*"
        rf"\n localhost: GPU 2 is lost .*\n.*\n>{job} +small .* 2 shards "
    )
    assert re.search(screen, snapshot := box.out("stoker top")), snapshot
    with Tmux(box) as tmux:
        tmux.enter("stoker top")
        tmux.expect(screen)
        gpus.state()
        tmux.expect("1 of 3 GPUs used   yours")


def test_gpus_names_the_holders_the_idle_and_when_enough_come_free(rig):
    short, long = start(rig, "--gpus=1 -t 10"), start(rig, "--gpus=2 -t 120")

    def census(arguments=""):
        return json.loads(rig.out(f"gpualloc --json --idle-after=0 {arguments}"))

    (rig.folder / "bin/gpualloc").symlink_to(rig.tree / "bin/stoker")
    until(lambda: [holder["idle"] for holder in census()["holders"]] == [0, 1], "readings")
    [h100] = census()["types"]
    assert (h100["type"], h100["total"], h100["used"], h100["free"], h100["idle"]) == ("h100", 3, 3, 0, 1)
    ends = {job: rig.job(job)["started"] + rig.job(job)["time_limit_s"] for job in (short, long)}
    assert {holder["job"]: holder["until"] for holder in census()["holders"]} == ends
    assert [census(f"h100:{n}")["vacancies"][0]["at"] for n in (1, 2)] == [ends[short], ends[long]]
    assert "not so many in service" in rig.out("stoker gpus 4")
    assert "The cluster has h100" in rig.sh("stoker gpus a100", check=False).stderr


def test_a_shell_that_fails_is_not_blamed_on_the_job(box):
    job = start(box, "", "until [ -e go ]; do sleep 0.05; done")
    assert box.sh(f"stoker shell {job} -- sh -c 'exit 3'", check=False).returncode == 3
    box.write("go", "")
    box.finish(job)
    assert json.loads(box.out(f"stoker why --json {job}"))["verdict"] == "healthy"
    assert "only a running job has a shell" in box.sh(f"stoker shell {job}", check=False).stderr


def test_the_shell_is_in_the_jobs_container(dock):
    job = start(dock, "--gpus=1", "srun $IN --container-writable sh -c 'echo inside >/mark; echo up; sleep 600'")
    until(lambda: "up" in dock.read(f"slurm-{job}.out"), "the container")
    assert dock.out(f"stoker shell {job} -- cat /mark") == "inside"
    with Tmux(dock) as tmux:
        tmux.launch("stoker shell")
        tmux.enter("echo $(cat /mark)-$SLURM_JOB_ID")
        tmux.expect(f"inside-{job}")
