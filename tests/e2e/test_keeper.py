"""No process outlives its job, and a dead srun frees what it held."""

import signal

import pytest
from harness import Terminal, is_alive, until

DAEMON = "(env -i setsid sh -c 'trap \"\" TERM HUP; echo $$ >daemon; while :; do sleep 0.1; done' &)"
GATE = "until [ -e go ]; do sleep 0.02; done"


@pytest.mark.parametrize("ending, state", [("touch go", "COMPLETED"), ("scancel 1", "CANCELLED")])
def test_daemon_ends_with_its_job(lab, ending, state):
    lab.write("job.sh", f"#!/bin/bash\n{DAEMON}\n{GATE}\n")
    job = lab.submit("job.sh")
    daemon = int(lab.line("daemon"))
    lab.sh(ending)
    assert lab.finish(job)["state"] == state
    assert not is_alive(daemon)


def test_script_that_ignores_term_is_killed_after_kill_wait(lab):
    job = lab.submit("--wrap 'trap \"\" TERM; echo up >up; while :; do sleep 0.1; done'")
    lab.line("up")
    lab.sh(f"scancel {job}")
    assert lab.finish(job)["exit_code"] == 128 + signal.SIGKILL


def test_tasks_get_time_to_save_when_the_job_is_cancelled(box):
    box.write("task.sh", "trap 'sleep 0.3; echo saved; exit' TERM; echo up >up; while :; do sleep 0.1; done")
    job = box.submit("-o log --wrap 'srun --label bash task.sh'")
    box.line("up")
    box.sh(f"scancel {job}")
    box.finish(job)
    assert "0: saved\n" in box.read("log")


def test_time_limit_holds_with_no_engine(lab):
    """The limit of one minute is the shortest that Slurm's options can express."""
    lab.write("job.sh", f"#!/bin/bash\ntrap 'echo warned >warned' USR1\n{DAEMON}\n{GATE}\n")
    job = lab.submit("-t 1 --signal=B:USR1@30 job.sh")
    daemon = int(lab.line("daemon"))
    lab.sh("stoker engine stop")
    lab.line("warned")
    lab.sh(f"tail --pid={daemon} -f /dev/null")
    record = lab.finish(job)
    assert record["state"] == "TIMEOUT" and record["elapsed_s"] >= 60
    why = lab.out(f"stoker why {job}")
    assert "reached its time limit" in why and "DUE TO TIME LIMIT" in why


def test_killed_srun_frees_its_job(lab):
    srun = lab.start("srun -N2 --gres=gpu:4 sh -c 'echo $$; exec sleep 1000'")
    tasks = [int(srun.stdout.readline()) for _ in range(2)]
    waiting = lab.start("srun --gpus=1 true")
    assert "queued and waiting" in waiting.stderr.readline()
    waiting.kill()
    assert lab.finish(2)["state"] == "CANCELLED"
    srun.kill()
    assert lab.finish(1)["state"] == "CANCELLED"
    assert not any(map(is_alive, tasks))


def test_killed_srun_frees_its_step_and_the_job_goes_on(lab):
    lab.write(
        "job.sh",
        """#!/bin/bash
        srun sh -c 'echo $$ >task; exec sleep 1000' &
        until [ -s task ]; do sleep 0.02; done
        kill -KILL $!
        srun sh -c "! kill -0 $(<task) 2>/dev/null && echo next"
    """,
    )
    assert lab.out("stoker run -e errors job.sh") == "next"


def test_srun_outlives_the_engine(lab):
    srun = lab.start(f"srun -N2 --label sh -c 'echo up; {GATE}; exit 3'")
    srun.stdout.readline()
    lab.kill_engine()
    lab.write("go", "")
    assert srun.wait() == 3 and lab.finish(1)["exit_code"] == 3


def test_lines_of_tasks_are_never_mixed(lab):
    lab.write("task.py", "import os\nfor _ in range(3000): print(os.environ['SLURM_PROCID'] * 99)")
    lines = lab.out("srun -N2 -n8 python3 task.py").splitlines()
    assert len(lines) == 8 * 3000 and set(lines) == {str(rank) * 99 for rank in range(8)}


def test_wide_step_needs_no_raised_descriptor_limit(box):
    ranks = box.out("ulimit -Sn 128; stoker run --rehearse -N4 -n400 --wrap 'srun printenv SLURM_PROCID'")
    assert sorted(map(int, ranks.split())) == list(range(400))


def test_tasks_on_a_real_node_get_cpus_of_their_own(box):
    cpus = box.out("srun -n $(nproc) grep Cpus_allowed_list /proc/self/status").splitlines()
    assert len(set(cpus)) == int(box.out("nproc"))


def test_pty_has_job_control_follows_resizes_and_frees_the_job_on_hang_up(lab):
    terminal = Terminal(lab, "srun --gpus=1 --pty env PS1='ready> ' bash --norc")
    terminal.expect("ready> ")
    terminal.resize(30, 100)
    terminal.type("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.02; done\n")
    terminal.type("sh -c 'echo $((6 * 7)); exec sleep 1000'\n")
    terminal.expect("42")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.hang_up()
    assert lab.finish(1)["state"] == "CANCELLED"


def test_srun_ends_at_the_second_ctrl_c(lab):
    terminal = Terminal(lab, "srun sh -c 'echo up; exec sleep 1000'")
    terminal.expect("up")
    terminal.type("\x03")
    terminal.expect("one more within 1 sec")
    terminal.type("\x03")
    assert terminal.exit_code() == 128 + signal.SIGINT


def test_suspend_stops_every_process_until_resume(box):
    job = box.submit("--wrap 'sleep 1000 & echo $! >child; wait'")
    status = f"grep State /proc/{box.line('child')}/status"
    for verb, state in (("suspend", "stopped"), ("resume", "sleeping")):
        box.sh(f"scontrol {verb} {job}")
        until(lambda state=state: state in box.out(status), state)


def test_daemon_of_a_step_ends_with_the_step(box):
    box.write(
        "job.sh",
        """#!/bin/bash
        srun bash -c 'setsid bash -c "echo \\$\\$ >daemon; exec sleep 1000" & until [ -s daemon ]; do sleep 0.02; done'
        while kill -0 "$(<daemon)"; do sleep 0.02; done""",
    )
    assert box.finish(box.submit("job.sh"))["state"] == "COMPLETED"


def test_srun_obeys_term_while_its_reader_has_stalled(box):
    srun = box.start("srun --label sh -c 'yes | head -c 60000; echo up >up; exec yes'")
    box.line("up")
    srun.terminate()
    assert srun.wait(60) == 128 + signal.SIGKILL
