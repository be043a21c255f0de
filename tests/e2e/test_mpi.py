"""Real MPI libraries, started by srun and by their own mpirun."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import until

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = CHECKOUT / "tests/e2e/mpi"
TWO_BY_TWO = "-N2 --ntasks-per-node=2"
IN_BLOCKS = ["0 sum=10 gpu001 0/2", "1 sum=10 gpu001 1/2", "2 sum=10 gpu002 0/2", "3 sum=10 gpu002 1/2"]
# Open MPI's mpirun refuses root without the flag, on any cluster.
MPIRUN = {"openmpi": "mpirun.openmpi --allow-run-as-root", "mpich": "mpirun.mpich"}

each_protocol = pytest.mark.parametrize("library, mpi", [("openmpi", "pmix"), ("mpich", "pmi2")])


@pytest.fixture(scope="session")
def programs(tree):
    if not all(shutil.which(f"mpicc.{library}") for library in MPIRUN):
        pytest.skip("needs Open MPI and MPICH: scripts/install-packages test")
    for library in MPIRUN:
        subprocess.run([f"mpicc.{library}", SOURCES / "ranks.c", "-o", tree / f"bin/ranks-{library}"], check=True)
    subprocess.run(["cc", SOURCES / "pmi2_client.c", "-lpmi2", "-o", tree / "bin/pmi2-client"], check=True)
    for program in tree.glob("bin/*"):
        program.chmod(0o755)


@pytest.fixture
def nodes(lab, programs):
    lab.need_namespaces()
    lab.env["TMPDIR"] = str(lab.mkdir("tmp"))
    return lab


def lines(text):
    return sorted(text.splitlines())


def leftovers(box):
    return os.listdir(box.env["TMPDIR"])


@each_protocol
def test_all_reduce_over_two_nodes(nodes, library, mpi):
    run = nodes.sh(f"srun {TWO_BY_TWO} --mpi={mpi} ranks-{library} 4")
    assert (lines(run.stdout), run.stderr, leftovers(nodes)) == (IN_BLOCKS, "", [])


@each_protocol
def test_ranks_dealt_round_uneven_nodes(nodes, library, mpi):
    assert lines(nodes.out(f"srun -N2 -n3 -m cyclic --mpi={mpi} ranks-{library} 3")) == [
        "0 sum=6 gpu001 0/2",
        "1 sum=6 gpu002 0/1",
        "2 sum=6 gpu001 1/2",
    ]


def test_a_task_runs_one_program_after_another(nodes):
    twice = "sh -c 'ranks-openmpi 4 && ranks-openmpi 4'"
    assert lines(nodes.out(f"srun {TWO_BY_TWO} --mpi=pmix {twice}")) == sorted(IN_BLOCKS * 2)


@each_protocol
def test_on_the_real_node(box, programs, library, mpi):
    for command in (f"srun -O -n2 --mpi={mpi}", f"salloc -O -n2 {MPIRUN[library]} -n 2"):
        out = box.out(f"{command} ranks-{library} 2")
        assert [line.split()[1::2] for line in lines(out)] == [["sum=3", "0/2"], ["sum=3", "1/2"]]


def test_open_mpi_with_only_loopback(nodes):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("needs a network namespace")
    offline = "unshare --net sh -c 'ip link set lo up && exec \"$@\"' -"
    run = nodes.as_root(offline, f"srun {TWO_BY_TWO} --mpi=pmix ranks-openmpi 4")
    assert lines(run.stdout) == IN_BLOCKS


def test_mpich_under_pmix_works_and_is_told_what_slurm_needs(nodes):
    run = nodes.sh(f"srun {TWO_BY_TWO} --mpi=pmix_v3 ranks-mpich 4")
    assert lines(run.stdout) == IN_BLOCKS and run.stderr.count("--mpi=pmi2") == 1


def test_pmi2_with_slurms_client(nodes):
    assert lines(nodes.out(f"srun {TWO_BY_TWO} --mpi=pmi2 pmi2-client")) == [
        f"{rank}/4 from={(rank + 1) % 4} (vector,(0,2,2)) from={rank // 2 * 2}" for rank in range(4)
    ]
    aborted = nodes.sh(f"srun {TWO_BY_TWO} --mpi=pmi2 pmi2-client 'out of coal'", check=False)
    assert aborted.returncode == 1 and "task 1 aborted with code 1: out of coal" in aborted.stderr


@pytest.mark.parametrize("library", MPIRUN)
def test_mpirun_in_a_job(nodes, library):
    nodes.sh(f"sbatch --wait -o log {TWO_BY_TWO} --wrap '{MPIRUN[library]} ranks-{library} 4'")
    assert lines(nodes.read("log")) == IN_BLOCKS


@pytest.mark.parametrize("launcher", [*MPIRUN.values(), "srun -n2 --external-launcher"])
def test_a_launchers_ranks_see_all_the_jobs_gpus(nodes, launcher):
    nodes.sh(f"sbatch --wait -o log {TWO_BY_TWO} --gpus-per-task=1 --wrap '{launcher} printenv CUDA_VISIBLE_DEVICES'")
    assert set(lines(nodes.read("log"))) == {"0,1"}


@each_protocol
@pytest.mark.parametrize(
    "fault, code, message",
    [
        ("abort", 7, "task 3 aborted with code 7"),
        ("crash", 137, "task 3 ended without calling MPI_Finalize"),
        ("return", 1, "task 3 ended without calling MPI_Finalize"),
    ],
)
def test_one_ranks_fault_ends_the_step(nodes, library, mpi, fault, code, message):
    run = nodes.sh(f"srun {TWO_BY_TWO} --mpi={mpi} ranks-{library} 4 {fault}", check=False)
    assert (run.returncode, message in run.stderr, leftovers(nodes)) == (code, True, []), run.stderr


@each_protocol
def test_a_rank_that_never_joins_ends_the_step(nodes, library, mpi):
    task = f"sh -c 'test $SLURM_PROCID = 2 && exit 5; exec ranks-{library} 4'"
    run = nodes.sh(f"srun {TWO_BY_TWO} --mpi={mpi} {task}", check=False)
    assert run.returncode == 5 and "task 2 ended without calling MPI_Init" in run.stderr


def test_files_go_with_the_step(nodes):
    folder = nodes.out("srun --mpi=pmix sh -c 'ls -d $PMIX_SERVER_TMPDIR'")
    assert "stoker-pmix-" in folder and not Path(folder).exists()


def test_a_killed_srun_leaves_no_files(nodes):
    srun = nodes.start(f"srun {TWO_BY_TWO} --mpi=pmix sh -c 'echo $PMIX_SERVER_TMPDIR; exec ranks-openmpi 4 stay'")
    [folder] = {Path(line.strip()) for line in (srun.stdout.readline() for _ in range(8)) if "sum=" not in line}
    assert len(list(folder.glob("*/vader_segment.*"))) == 4
    srun.send_signal(signal.SIGKILL)
    until(lambda: not folder.exists(), "the files to go")
    assert leftovers(nodes) == []


def test_mpi_default(nodes):
    nodes.configure(nodes.read("home/slurm.conf") + "MpiDefault=pmix\n")
    assert lines(nodes.out(f"srun {TWO_BY_TWO} ranks-openmpi 4")) == IN_BLOCKS
    nodes.sh(f"sbatch --wait -o log {TWO_BY_TWO} --wrap 'srun ranks-openmpi 4'")
    assert lines(nodes.read("log")) == IN_BLOCKS
    assert "PMI" not in nodes.out("srun --mpi=none env")


@pytest.mark.parametrize("mpi", ["pmix", "pmi2"])
def test_other_programs_run_as_usual(lab, programs, mpi):
    task = "sh -c 'echo noise >&3; test $SLURM_PROCID = 0 && exit 3; sleep 2.5; echo done'"
    run = lab.sh(f"srun -n2 --mpi={mpi} {task}", check=False)
    assert (run.returncode, run.stdout) == (3, "done\n")


def test_without_libpmix(box):
    box.write("lib/libpmix.so.2", "")
    box.env["LD_LIBRARY_PATH"] += f":{box.folder}/lib"
    run = box.sh("srun --mpi=pmix echo started")
    assert run.stdout == "started\n" and "libpmix2" in run.stderr and "Open MPI" in run.stderr
    assert box.out("srun --mpi=list").split()[4:] == ["none", "pmi2"]


def test_types(box, programs):
    assert box.out("srun --mpi=list").split()[4:7] == ["none", "pmi2", "pmix"]
    refused = box.sh("srun --mpi=pmix_new true", check=False)
    assert refused.returncode == 1 and "Invalid MPI type 'pmix_new'" in refused.stderr


def test_our_declarations_match_the_headers_of_libpmix(programs):
    flags = subprocess.run(["pkg-config", "--cflags", "pmix"], capture_output=True, text=True, check=True).stdout
    subprocess.run(
        ["c++", "-std=c++20", "-fsyntax-only", f"-I{CHECKOUT}/src", *flags.split(), SOURCES / "pmix_abi.cc"], check=True
    )


@each_protocol
def test_where_namespaces_are_forbidden(box, programs, library, mpi):
    box.need_namespaces()
    # The limits are those of this new user namespace alone.
    forbid = "echo 0 >/proc/sys/user/max_user_namespaces; echo 0 >/proc/sys/user/max_mnt_namespaces"
    box.write("job.sh", f"#!/bin/sh\nsrun --mpi={mpi} ranks-{library} 4\n")
    rehearse = f"stoker sandbox -- stoker run --rehearse {TWO_BY_TWO} job.sh"
    run = box.sh(f"unshare --user --map-root-user sh -ec '{forbid}; {rehearse}'")
    assert "forbids namespaces" in run.stderr
    assert [line.split()[1::2] for line in lines(run.stdout)] == [line.split()[1::2] for line in IN_BLOCKS]
