"""`stoker fabric` on the engine's virtual nodes, with the libraries of tests/fakes or over loopback."""

import json
import re
import signal
import socket

import pytest
from harness import until

QUICK = "-b 1K -e 4K -n 2 --warmup_iters 0"
TABLE = "tests/site/fabric/tables/mi300x.txt"


def load(box, *libraries):
    """Only these are found. With the fake clock, a bandwidth is exactly what was planted."""
    box.env["LD_LIBRARY_PATH"] += "".join(f":{box.tree}/fakes/{name}" for name in libraries)
    if libraries:
        box.env["LD_PRELOAD"] = f"{box.tree}/fakes/clock/libclock.so.1"
        box.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"


def cluster(box, *libraries, gpus=1):
    gres = f"Gres=gpu:{gpus}" if gpus else ""
    box.configure(
        f"KillWait=1\nNodeName=n[1-8] CPUs=8 RealMemory=8000 {gres}\nPartitionName=gpu Nodes=ALL Default=YES\n"
    )
    load(box, *libraries)


def check(box, options, **faults):
    """The exit status and the run."""
    env = {f"FAKE_NCCL_{name.upper()}": value for name, value in faults.items()}
    done = box.sh(f"stoker fabric --json {QUICK} {options}", env=env, check=False)
    assert done.stdout, done.stderr
    [run] = json.loads(done.stdout)["runs"]
    return done.returncode, run


def prose(text):
    return " ".join(text.split())


def test_a_slow_node_is_picked_out_among_eight(box):
    cluster(box, "cudart", "nccl", gpus=2)
    done = box.sh(f"stoker fabric -N 8 {QUICK}", env={"FAKE_NCCL_SLOW": "n6"}, check=False)
    assert done.returncode == 1
    assert re.search(r"Verdict slow n6 is slow: 25.00 GB/s with the good node n\d, against 100.00", prose(done.stdout))
    assert "The other 7 nodes reach 100.00 GB/s" in prose(done.stdout)
    assert "NodeName=n6 State=DRAIN" in done.stdout
    assert "exited with status" not in done.stderr and "NCCL INFO" not in done.stdout


@pytest.mark.parametrize(
    ("options", "faults", "verdict", "bad"),
    [
        ("-N 4 --expect 100", {}, "healthy", []),
        ("-N 3", {}, "unjudged", []),
        ("-N 7", {"slow": "n1,n7"}, "slow", ["n1", "n7"]),
        ("-N 3 --expect 100", {"slow": "n1,n2,n3"}, "slow", []),
        ("-N 4 --no-pairs", {"slow": "n2"}, "unjudged", []),
        ("-N 5", {"wrong": "n3"}, "wrong-sums", ["n3"]),
        ("-N 3", {"error": "n2"}, "failed", ["n2"]),
    ],
)
def test_verdicts(box, options, faults, verdict, bad):
    cluster(box, "cudart", "nccl")
    status, run = check(box, options, **faults)
    assert (run["verdict"], run["bad_nodes"]) == (verdict, bad), run["reasons"]
    assert status == (verdict not in ("healthy", "unjudged"))


def test_one_wrong_element_is_caught_in_both_halves(box):
    cluster(box, "cudart", "nccl", gpus=2)
    status, run = check(box, "-b 2K -e 8M -f 4096", wrong="n1")
    assert [(row["out_of_place"]["wrong"], row["in_place"]["wrong"]) for row in run["rows"]] == [(0, 0), (2, 2)]
    assert (status, run["verdict"]) == (1, "wrong-sums")


def test_of_two_nodes_the_one_that_is_slow_inside_is_named(box):
    cluster(box, "cuda", "nccl", gpus=4)
    _, run = check(box, "-N 2 -g 2", slow_inside="n2")
    assert (run["ranks"], run["model"], run["bad_nodes"]) == (8, "Fake GPU", ["n2"])


def test_it_stands_in_for_all_reduce_perf_under_srun(box):
    cluster(box, "amdhip64", "rccl", gpus=8)
    box.env |= {"FAKE_GPU_MODEL": "AMD Instinct MI300X VF", "FAKE_GPU_MIB": "1", "FAKE_NCCL_GBS": "310"}
    line = "srun stoker fabric -b 1 -e 8G -f 2 -g 1 -O 0 -n 2"
    box.sh(f"sbatch --wait --gpus-per-node=8 --ntasks-per-node=8 -o out -e err --wrap '{line}'")
    assert re.search(r"^ +262144 +65536 +float +sum +-1 +1\.48 +177\.\d\d +310\.\d\d +0$", box.read("out"), re.M)
    assert "Sizes stop at 341 KiB" in box.read("out") and "256 KiB, is too small to judge" in prose(box.read("out"))
    [run] = json.loads(box.out("stoker fabric --json --read out"))["runs"]
    assert (run["ranks"], run["library"], len(run["rows"])) == (8, "RCCL 2.21.5", 19)


def test_tasks_need_a_gpu_each(box):
    cluster(box, "cudart", "nccl", gpus=2)
    assert "2 x Fake GPU" in box.out(f"srun -n2 --gpus-per-task=1 stoker fabric {QUICK}")
    for options, message in (("-n2 --gpus=1", "have the same GPU"), ("-n3 --gpus=2", "rank 2 on n1: it sees 2 GPUs")):
        done = box.sh(f"srun -N1 {options} stoker fabric {QUICK}", check=False)
        assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize(
    ("fault", "message"), [("crash", "rank 1 on n2 died of signal 9"), ("vanish", "rank 1 on n2 no longer answers")]
)
def test_the_dead_are_named(box, fault, message):
    cluster(box, "cudart", "nccl")
    env = {f"FAKE_NCCL_{fault.upper()}": "n2"}
    done = box.sh(f"srun -N3 --gpus-per-node=1 stoker fabric {QUICK} --no-pairs", env=env, check=False)
    assert done.returncode != 0 and f"failed after 2 KiB: {message}" in prose(done.stdout)


def test_a_node_that_hangs_or_freezes_is_named(box):
    cluster(box, "cudart", "nccl", gpus=2)
    runs = [
        box.start(f"stoker fabric -w {nodes} {QUICK} --timeout 5", env={f"FAKE_NCCL_{fault}": node})
        for nodes, fault, node in (("n1,n2", "HANG", "n2"), ("n3,n4", "FREEZE", "n4"))
    ]
    hung, frozen = (prose(run.communicate()[0]) for run in runs)
    assert "n2 fails by itself: ranks 2-3 on n2 did not finish within 5 s" in hung
    assert "ranks 2-3 on n4 no longer answer" in frozen
    assert [run.returncode for run in runs] == [1, 1]


@pytest.mark.parametrize(("absent", "message"), [(1, "nothing was heard from n2"), (0, "the first task on n1")])
def test_a_task_that_never_comes_is_named(box, absent, message):
    cluster(box, gpus=0)
    done = box.sh(f"srun -N2 sh -c '[ $SLURM_PROCID = {absent} ] || stoker fabric --timeout 2'", check=False)
    assert done.returncode == 1 and message in done.stderr


def test_a_missing_library_is_named_with_the_remedy(box):
    cluster(box, "amdhip64")
    done = box.sh(f"stoker fabric {QUICK}", check=False)
    assert done.returncode == 1 and not done.stdout
    assert "librccl.so.1" in done.stderr and "LD_LIBRARY_PATH" in done.stderr


def test_virtual_gpus_get_no_figure(box):
    cluster(box, gpus=2)
    status, run = check(box, "-N 3 -b 4 -e 4M -f 7")
    assert (status, run["transport"], run["model"], run["mark_gb_s"], run["wrong"]) == (0, "tcp", None, None, 0)
    assert run["ranks"] == 6 and "virtual" in run["notes"][0]


def test_on_a_workstation_without_gpus(box):
    table = box.out("stoker fabric -n 1 --warmup_iters 0")
    assert table.count("TCP between hosts' memory, not a GPU figure") == 1 + table.count("Tested")
    assert "says nothing of a network" in prose(table) and "# Out of bounds values : 0 OK" in table


def test_strangers_at_the_port_are_ignored(box):
    cluster(box, gpus=0)
    box.write(
        "task",
        "#!/bin/sh\n[ $SLURM_PROCID = 0 ] && echo $$ >pid || until [ -e go ]; do sleep 0.05; done\n"
        f"exec stoker fabric {QUICK} --json\n",
    )
    step = box.start("srun -N2 ./task")
    pid = box.line("pid")

    def port():
        sockets = box.out(f"readlink /proc/{pid}/fd/* || true")
        rows = (row.split() for row in box.out("cat /proc/net/tcp").splitlines()[1:])
        return next((row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets), None)

    address, number = until(port, "the first task to listen").split(":")
    assert address == "0100007F"
    strangers = []
    for words in (b"", b"GET / HTTP/1.1\r\n\r\n", b"guess\t1\tn2\t1\n", b"\xff" * 2000):
        strangers.append(socket.create_connection(("127.0.0.1", int(number, 16))))
        assert strangers[-1].recv(100).startswith(b"stoker fabric")
        strangers[-1].sendall(words)
    box.write("go", "")
    [run] = json.loads(step.communicate()[0])["runs"]
    assert (step.returncode, run["nodes"], run["wrong"]) == (0, ["n1", "n2"], 0)
    for stranger in strangers:
        stranger.close()


def test_an_interrupt_cancels_the_job(box):
    waiting = box.start("stoker fabric --hold")
    assert "submitted job 1" in waiting.stderr.readline()
    waiting.send_signal(signal.SIGINT)
    assert (waiting.wait(), box.job(1)["state"]) == (130, "CANCELLED")


def test_reading_judges_and_plots_without_an_engine(box):
    shown = box.out(f"stoker fabric --read {box.tree}/{TABLE} --png plot.png")
    assert "Peak 310.29 GB/s" in prose(shown) and "Verdict healthy" in prose(shown)
    assert re.search(r"2 GiB +310.29  █{56}$", shown, re.M)
    assert (box.folder / "plot.png").read_bytes().startswith(b"\x89PNG")
    both = box.sh(
        f"sed s/MI300X/H100/ {box.tree}/{TABLE} | stoker fabric --json --read - {box.tree}/{TABLE}", check=False
    )
    assert (both.returncode, [run["verdict"] for run in json.loads(both.stdout)["runs"]]) == (1, ["slow", "healthy"])
    assert not (box.folder / "home").exists()


def test_bad_input_is_named(box):
    box.write("empty", "")
    for arguments, status, message in (
        ("--read empty", 1, "empty has no table"),
        ("--read absent", 1, "absent"),
        ("--read empty -N 2", 2, "--nodes is an option of sbatch"),
        ("-b 8X", 2, "--minbytes needs a size"),
        ("-b 2G -e 1G", 2, "is above the last"),
        ("-f 1", 2, "--stepfactor"),
        ("--expect nan", 2, "--expect"),
        ("--jsno", 2, "--jsno"),
        ("empty", 2, "--read empty"),
    ):
        done = box.sh(f"stoker fabric {arguments}", check=False)
        assert (done.returncode, done.stdout) == (status, "") and message in done.stderr, arguments
