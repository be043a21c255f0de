"""The machine that is tortured: namespaces of its own, a small disk, few descriptors and a clock that can be set."""

import contextlib
import os
import resource
import shutil
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DESCRIPTORS = 256
NODES = ("localhost", "v1", "v2")
GPUS_PER_NODE = 4
COMMANDS = ("sacct", "salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun")
SLURM_CONF = f"""
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
KillWait=1
MinJobAge=20
NodeName=localhost CPUs=8
NodeName=v[1-2] CPUs=8 RealMemory=8000 Gres=gpu:{GPUS_PER_NODE}
PartitionName=all Nodes=ALL Default=YES
"""


def enter_namespaces():
    """Starts this program again where it sees, and can signal, only processes of its own."""
    if os.getpid() != 1:
        as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
        private = ["--mount", "--net", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", ["unshare", *as_root, *private, sys.executable, "-B", *sys.argv])
    if child := os.fork():
        while (ended := os.wait())[0] != child:  # as init, for the orphans
            pass
        sys.exit(os.waitstatus_to_exitcode(ended[1]))


@dataclass
class Process:
    pid: int
    name: str
    state: str
    parent: int

    @staticmethod
    def read(pid):
        with contextlib.suppress(OSError, ValueError):
            head, _, tail = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
            state, parent = tail.split()[:2]
            return None if state in "ZX" else Process(pid, head.partition("(")[2], state, int(parent))

    def words(self, file):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{self.pid}/{file}").read_text().split("\0")
        return []

    def open_files(self):
        files = {}
        with contextlib.suppress(OSError):
            for fd in os.listdir(f"/proc/{self.pid}/fd"):
                with contextlib.suppress(OSError):
                    files[int(fd)] = os.readlink(f"/proc/{self.pid}/fd/{fd}")
        return files


def processes():
    """All but init and this one."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [process for pid in pids if pid not in (1, os.getpid()) and (process := Process.read(pid))]


class World:
    def __init__(self, folder, binary, fakes):
        self.folder, self.original = folder, binary
        self.disk, self.witness, self.bin = folder / "disk", folder / "witness", folder / "bin"
        for path in (self.disk, self.witness, self.bin):
            path.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "torture", self.disk], check=True)
        (self.disk / "slurm.conf").write_text(SLURM_CONF)
        (self.witness / "events").touch()
        self.install()
        for name in COMMANDS:
            (self.bin / name).symlink_to("stoker")
        self.clock = os.open(folder / "clock", os.O_CREAT | os.O_WRONLY)
        self.set_clock(0)
        self.env = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(folder),
            "STOKER_HOME": str(self.disk),
            "STOKER_ON": "local",
            "STOKER_SYSFS": str(folder / "sys"),
            "LD_LIBRARY_PATH": str(fakes),
            "FAKE_NVML_GPUS": ";".join(["NVIDIA L4"] * GPUS_PER_NODE),
            "LD_PRELOAD": str(fakes / "clock/libstepped_clock.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "STEPPED_CLOCK": str(folder / "clock"),
            "WITNESS": str(self.witness),
        }
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        self.run("sinfo").check_returncode()
        [self.state] = self.disk.glob("state/*")

    def dismantle(self):
        subprocess.run(["umount", "--lazy", self.disk], check=True)
        shutil.rmtree(self.folder)

    def install(self):
        """As a package manager does it: another file under the same name."""
        shutil.copy(self.original, self.bin / "new")
        (self.bin / "new").replace(self.bin / "stoker")

    def set_clock(self, seconds_ahead):
        os.pwrite(self.clock, struct.pack("q", seconds_ahead), 0)

    def start(self, *command, tag=""):
        return subprocess.Popen(
            ["prlimit", f"--nofile={DESCRIPTORS}", *map(str, command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=self.env | {"TORTURE_TAG": tag},
        )

    def run(self, *command, tag=""):
        process = self.start(*command, tag=tag)
        output, errors = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, output, errors)
