"""`stoker launch`, on virtual nodes and without PyTorch."""

import contextlib
import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from harness import Terminal, is_alive, until

sys.path.append(str(Path(__file__).resolve().parents[1] / "launch"))
from shapes import SHAPES, SHOW_JOB, check_one_rank_per_gpu, ranks_in  # noqa: E402

FOUR_RANKS = "-N2 --gres=gpu:2"
# Starts workers as torchrun does, each in a session of its own, and like it has no handler for SIGUSR1.
TORCHRUN = """#!/usr/bin/python3
import os, subprocess, sys
flags = dict(word[2:].split("=") for word in sys.argv[1:] if word.startswith("--") and "=" in word)
each, node = int(flags["nproc_per_node"]), int(flags["node_rank"])
shared = {"WORLD_SIZE": each * int(flags["nnodes"]), "MASTER_ADDR": flags["master_addr"],
          "MASTER_PORT": flags["master_port"]}
command = [sys.executable, *sys.argv[len(flags) + 1:]]
workers = [subprocess.Popen(command, start_new_session=True,
                            env=os.environ | {k: str(v) for k, v in (shared | {"RANK": node * each + i}).items()})
           for i in range(each)]
sys.exit(max(worker.wait() for worker in workers))
"""


@pytest.fixture(autouse=True)
def rank_program(box):
    box.write("rank.py", (box.tree / "tests/launch/rank.py").read_text())


def launch(lab, arguments, job=FOUR_RANKS, **options):
    return lab.sh(f"salloc -Q {job} stoker launch {arguments}", **options)


def start_listeners(lab, arguments):
    """Launch as the batch shell itself, once its four ranks are ready for signals."""
    job = lab.submit(f"{FOUR_RANKS} -o log --wrap 'echo $$ >launch; exec stoker launch {arguments}'")
    until(lambda: len(list(lab.folder.glob("signals.*"))) == 4, "the ranks")
    return job


def heard(lab):
    return [lab.read(f"signals.{rank}").split() for rank in range(4)]


def pids(lab):
    return [pid for path in lab.folder.glob("pids.*") for pid in path.read_text().split()]


def port_of_our_own():
    """One that is free on every address, and stays so: the kernel gives out none this low."""
    lowest_given = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in range(lowest_given - 1 - os.getpid() % (lowest_given // 2), 1023, -1):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("", port))
            return port
    raise AssertionError("no port is free")


@pytest.mark.parametrize("shape", SHAPES)
def test_one_rank_for_each_gpu_however_they_were_asked_for(lab, shape):
    lab.write("job.sh", f"#!/bin/sh\n{SHOW_JOB}\n{lab.tree}/bin/stoker launch python3 rank.py describe\n")
    lab.sh(f"sbatch --wait -o log {shape} job.sh")
    check_one_rank_per_gpu(lab.folder)


def test_each_task_of_an_array_uses_its_own_gpus(lab):
    lab.write("job.sh", "#!/bin/sh\nstoker launch python3 rank.py describe\n")
    lab.sh("sbatch --wait --array=0-1 --gres=gpu:2 job.sh")
    assert [rank["WORLD_SIZE"] for rank in ranks_in(lab.folder)] == ["2"] * 4


def test_keeps_the_users_settings_and_the_jobs_name(lab):
    mine = {"OMP_NUM_THREADS": "7", "SLURM_LABELIO": "1", "TORCHELASTIC_USE_AGENT_STORE": "True", "RANK": "9"}
    launch(lab, "python3 rank.py describe", f"{FOUR_RANKS} -J mine", env=mine)
    ranks = ranks_in(lab.folder)
    assert [(rank["RANK"], rank["OMP_NUM_THREADS"], rank["SLURM_LABELIO"], rank["SLURM_JOB_NAME"]) for rank in ranks] \
        == [(str(rank), "7", "1", "mine") for rank in range(4)]
    assert [name for name in ranks[0] if name.startswith("STOKER_LAUNCH") or "AGENT_STORE" in name] == []


def test_a_port_that_is_taken_and_a_stale_address_are_replaced(lab):
    port = str(port_of_our_own())
    with socket.create_server(("127.0.0.1", int(port))):
        done = launch(lab, "python3 rank.py describe", env={"MASTER_PORT": port, "MASTER_ADDR": "localhost"})
    assert [rank["MASTER_PORT"] != port for rank in ranks_in(lab.folder)] == [True] * 4
    assert f"MASTER_PORT={port} is not a free port" in done.stderr and "=localhost is replaced" in done.stderr
    assert launch(lab, "printenv MASTER_PORT", env={"MASTER_PORT": port}).stdout.split() == [port] * 4


def test_arguments_and_whole_lines_arrive_unchanged(lab):
    lab.write("say", '#!/bin/sh\nfor word; do printf "<%s>" "$word"; sleep 0.02; done; echo; printf "50%%\\r" >&2\n')
    done = launch(lab, "./say --per-node '' : 'a  b' '$x'")
    assert done.stdout.splitlines() == ["<--per-node><><:><a  b><$x>"] * 4
    assert done.stderr.count("50%") == 4 and "\x1e" not in done.stderr


def test_per_node_serves_a_job_without_gpus_on_this_machine(box):
    assert box.out("salloc -Q stoker launch --per-node 3 printenv RANK | sort").split() == ["0", "1", "2"]
    refusal = box.sh("salloc -Q stoker launch true", check=False)
    assert refusal.returncode == 2 and "no GPUs" in refusal.stderr and "--per-node" in refusal.stderr


@pytest.mark.parametrize("job, how, status, words", [
    (FOUR_RANKS, "7", 7, "rank 3 on gpu002 exited with status 7"),
    ("-N2 -n5 --gpus-per-task=1 -m block", "SIGKILL", 137, "was ended by signal 9"),
])
def test_the_first_rank_to_fail_is_named_and_ends_the_rest(lab, job, how, status, words):
    done = launch(lab, f"python3 rank.py fail 3 {how}", job, check=False)
    last = done.stderr.splitlines()[-1]
    assert done.returncode == status and last.startswith("stoker: error: rank 3 on gpu00") and words in last
    assert done.stderr.index("last words") < done.stderr.index("rank 3") and "srun" not in done.stderr
    assert len(pids(lab)) >= 4 and not any(map(is_alive, pids(lab)))
    until(lambda: f"FAILED|{status}:0" in lab.out("sacct -nP -j 1.0,1.1 -o State,ExitCode"), "the step's record")


def test_ranks_that_ignore_the_end_are_killed_with_their_helpers(lab):
    lab.write("stubborn", """#!/bin/bash
        trap '' TERM
        setsid sleep 1000 & echo $$ $! >pids.$RANK
        until [ $(cat pids.* | wc -l) = 4 ]; do sleep 0.02; done
        [ $RANK = 0 ] && exit 5
        sleep 1000""")
    assert launch(lab, "--grace 1 ./stubborn", check=False).returncode == 5
    until(lambda: not any(map(is_alive, pids(lab))), "the processes to go")


def test_a_program_under_a_wrapper_has_time_to_save_its_work(lab):
    job = start_listeners(lab, 'sh -c "python3 rank.py listen SIGTERM && touch never; exit"')
    lab.sh(f"scancel --batch --signal=TERM {job}")
    assert lab.finish(job)["exit_code"] == 143 and heard(lab) == [["SIGTERM"]] * 4


@pytest.mark.parametrize("allowed, status, attempts", [(1, 7, 2), (5, 0, 3)])
def test_restarts(lab, allowed, status, attempts):
    done = launch(lab, f"--max-restarts {allowed} python3 rank.py fail 2 7 2", check=False)
    assert done.returncode == status and len(pids(lab)) == 4 * attempts
    assert f"restart 1 of {allowed}: rank 2 on gpu002 exited with status 7" in done.stderr


@pytest.mark.parametrize("program", ["python3", "--torchrun"])
@pytest.mark.parametrize("target", ["--batch", ""], ids=["launch", "steps"])
def test_user_signals_reach_each_rank_once(lab, target, program):
    lab.write("bin/torchrun", TORCHRUN)
    job = start_listeners(lab, f"{program} rank.py listen SIGUSR2")
    lab.sh(f"scancel {target} --signal=USR1 {job}")
    until(lambda: all(heard(lab)), "SIGUSR1")
    lab.sh(f"scancel {target} --signal=USR2 {job}")
    assert lab.finish(job)["state"] == "COMPLETED" and heard(lab) == [["SIGUSR1", "SIGUSR2"]] * 4


@pytest.mark.parametrize("command, name, state", [
    ("scancel --batch --signal=TERM", "SIGTERM", "COMPLETED"),
    ("scancel --batch --signal=INT", "SIGINT", "COMPLETED"),
    ("scancel", "SIGTERM", "CANCELLED"),
])
def test_the_ranks_decide_what_a_request_to_stop_means(lab, command, name, state):
    job = start_listeners(lab, f"python3 rank.py listen {name}")
    lab.sh(f"{command} {job}")
    assert lab.finish(job)["state"] == state and heard(lab) == [[name]] * 4


@pytest.mark.parametrize("target", ["--batch", ""], ids=["launch", "steps"])
def test_ranks_that_were_told_to_stop_are_not_restarted(lab, target):
    job = start_listeners(lab, '--max-restarts 3 sh -c "touch signals.\\$RANK; exec sleep 1000"')
    lab.sh(f"scancel {target} --signal=TERM {job}")
    assert lab.finish(job)["exit_code"] == 143 and "restart" not in lab.read("log")


def test_ctrl_c_is_passed_on_once_and_a_second_kills(lab):
    terminal = Terminal(lab, f"salloc -Q {FOUR_RANKS} stoker launch python3 rank.py listen")
    until(lambda: len(list(lab.folder.glob("signals.*"))) == 4, "the ranks")
    terminal.type("\x03")
    until(lambda: all(heard(lab)), "SIGINT")
    terminal.type("\x03")
    assert terminal.exit_code() == 137 and heard(lab) == [["SIGINT"]] * 4


@pytest.mark.parametrize("victim", ["launch", "agent.3"])
def test_no_rank_outlives_launch_or_its_agent(lab, victim):
    lab.write("rank", "#!/bin/sh\necho $PPID >agent.$RANK; echo $$ >pids.$RANK; exec sleep 1000\n")
    script = "stoker launch ./rank & echo $! >launch; wait $!; echo $? >status; sleep 1000"
    lab.submit(f"{FOUR_RANKS} -o log --wrap '{script}'")
    until(lambda: len(pids(lab)) == 4, "the ranks")
    lab.sh(f"kill -{signal.SIGKILL} {lab.line(victim)}")
    until(lambda: not any(map(is_alive, pids(lab))), "the ranks to go")
    assert lab.line("status") == "137"
    assert victim == "launch" or "error: the step on gpu002 ended before its ranks did" in lab.read("log")


def test_works_from_a_step_of_one_task_and_from_a_shell_on_a_terminal(lab):
    assert lab.out("srun --gres=gpu:2 stoker launch printenv RANK | sort").split() == ["0", "1"]
    terminal = Terminal(lab, f"srun {FOUR_RANKS} --pty bash --norc")
    terminal.type("stoker launch true; exit\n")
    terminal.expect("starting 4 ranks on gpu[001-002]")
    assert terminal.exit_code() == 0


@pytest.mark.parametrize("command, status, words", [
    ("stoker launch python3 rank.py", 2, "stoker salloc --gpus=2 stoker launch python3 rank.py"),
    ("SLURM_JOB_ID=99 stoker launch true", 1, "Is it still running?"),
    (f"srun {FOUR_RANKS} stoker launch touch ran", 2, "Leave srun out"),
    (f"salloc {FOUR_RANKS} stoker launch torchrun rank.py", 2, "stoker launch --torchrun SCRIPT"),
    (f"salloc {FOUR_RANKS} stoker launch --max-restarts 9 rank.py", 127, "stoker launch python rank.py"),
    (f"salloc {FOUR_RANKS} stoker launch --torchrun rank.py", 127, "no program torchrun"),
    (f"salloc {FOUR_RANKS} sh -c 'PATH=/nowhere $(command -v stoker) launch true'", 1, "needs srun"),
    ("stoker launch --per-node 0 true", 2, "from 1 to 1024"),
    ("stoker launch", 2, "name a program"),
])
def test_says_what_to_do(lab, command, status, words):
    refusal = lab.sh(command, check=False)
    assert refusal.returncode == status and words in refusal.stderr, refusal.stderr
    assert "starting" not in refusal.stderr and "restart" not in refusal.stderr


def test_the_manual_shows_the_example_as_it_is(box):
    assert (box.tree / "examples/pytorch/train.sh").read_text() in (box.tree / "docs/multi-node.md").read_text()
