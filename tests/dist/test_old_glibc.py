"""dist/stoker at work in a file system that has glibc 2.28, a static shell and nothing else."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

CHECKOUT = Path(__file__).resolve().parents[2]
DIST = CHECKOUT / "dist"
TOOLCHAIN = CHECKOUT / "build-dist/toolchain"
TARGET = f"{os.uname().machine}-conda-linux-gnu"
SYSROOT = TOOLCHAIN / TARGET / "sysroot"
UNTIL_THE_GPU_IS_READ = """
until [[ $(stoker report --json run) =~ utilization_percent.:\\ ?[0-9] ]]; do :; done
: >read
wait $!
"""


@pytest.fixture
def old(tmp_path):
    """Runs a script there as an ordinary user, whose home is tmp_path. Whatever it starts ends with it."""
    shutil.copy(DIST / "stoker", tmp_path)
    (tmp_path / "passwd").write_text("ada:x:1000:1000::/home/ada:/bin/bash\n")
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n")
    files = {
        "/lib": SYSROOT / "lib64",
        "/lib64": SYSROOT / "lib64",
        "/bin/getconf": SYSROOT / "usr/bin/getconf",
        "/bin/bash": "/bin/bash-static",
        "/bin/sh": "/bin/bash-static",
        "/etc/passwd": tmp_path / "passwd",
        "/etc/hosts": tmp_path / "hosts",
        "/cluster": CHECKOUT / "tests/lab-cluster",
    }
    command = "bwrap --unshare-user --unshare-pid --unshare-net --uid 1000 --gid 1000 --die-with-parent".split()
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", tmp_path, "/home/ada"]
    for inside, outside in files.items():
        command += ["--ro-bind", outside, inside]
    command += ["--chdir", "/home/ada", "/bin/bash", "--norc", "-ec"]
    env = {"PATH": "/home/ada:/usr/bin:/bin", "HOME": "/home/ada", "STOKER_ON": "local"}

    def run(script, check=True):
        done = subprocess.run(
            [*command, script], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def test_it_starts_where_debians_programs_do_not(old, tmp_path):
    assert old("getconf GNU_LIBC_VERSION").stdout == "glibc 2.28\n"
    assert old("stoker --version").stdout.startswith("stoker ")
    shutil.copy("/bin/true", tmp_path / "debians")
    assert "version `GLIBC_2.34' not found" in old("debians", check=False).stderr


def test_record_and_plot(old, tmp_path):
    old("stoker record --output run -- bash -c 'for ((i = 0; i < 300000; ++i)); do :; done'")
    [job] = json.loads(old("stoker report --json run").stdout)["jobs"]
    assert job["state"] == "COMPLETED"
    assert job["cpu"]["seconds"] > 0
    old("stoker report --png run.png run")
    assert len(set(Image.open(tmp_path / "run.png").getdata())) > 50  # type and lines, with soft edges


def test_a_gpu_is_read_through_its_library(old, tmp_path):
    """Before glibc 2.34, dlopen and threads were in libraries of their own."""
    compile = [TOOLCHAIN / f"bin/{TARGET}-g++", "-std=c++20", "-shared", "-fPIC", "-static-libstdc++", "-static-libgcc"]
    subprocess.run([*compile, CHECKOUT / "tests/fakes/fake_nvml.cpp", "-o", tmp_path / "libnvidia-ml.so.1"], check=True)
    fake = "LD_LIBRARY_PATH=$HOME FAKE_NVML_GPUS='NVIDIA A100' FAKE_NVML_SCRIPT='watts=200 busy=70'"
    old(f"{fake} stoker record --output run -- sh -c 'until [ -e read ]; do :; done' & " + UNTIL_THE_GPU_IS_READ)
    [job] = json.loads(old("stoker report --json run").stdout)["jobs"]
    assert [(gpu["model"], gpu["utilization_percent"]) for gpu in job["gpus"]] == [("NVIDIA A100", 70)]


def test_a_job_on_two_virtual_nodes(old, tmp_path):
    say_host = "bash -c 'echo $(</proc/sys/kernel/hostname)'"
    (tmp_path / "job.sh").write_text(f"#!/bin/bash\n#SBATCH -N2 --gres=gpu:1\nsrun {say_host}\n")
    done = old("stoker sandbox --cluster /cluster -- bash -ec 'sbatch -Q --wait job.sh; sacct -nPX -o User,State'")
    assert done.stdout.splitlines()[-1] == "ada|COMPLETED"
    assert sorted((tmp_path / "slurm-1.out").read_text().split()) == ["gpu001", "gpu002"]


def test_the_ledger_outlasts_its_engine(old):
    old("stoker sbatch --wait -J kept --wrap 'exit 3' || stoker engine stop")
    assert old("stoker sacct -nPX -j1 -o JobName,ExitCode").stdout == "kept|3:0\n"


def test_what_is_shipped():
    version = subprocess.check_output([DIST / "stoker", "--version"], text=True).split()[1]
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    archives = {f"stoker-{version}-linux-{os.uname().machine}.tar.gz", f"stoker_{version}_{architecture}.deb"}
    others = {"LICENSES.txt", "SHA256SUMS", "stoker", "stoker.sha256"}
    assert {path.name for path in DIST.iterdir()} == archives | others
    subprocess.run(["sha256sum", "--check", "--quiet", "stoker.sha256", "SHA256SUMS"], cwd=DIST, check=True)
    assert b".symtab" not in subprocess.check_output(["readelf", "--sections", DIST / "stoker"])
    assert bytes(CHECKOUT / "src") not in (DIST / "stoker").read_bytes()
