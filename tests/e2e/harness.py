"""A user with a folder, an engine and a terminal of their own."""

import contextlib
import fcntl
import json
import os
import re
import select
import shlex
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

import pytest

PATIENCE_S = 60

# Under nohup or in a script's background these are ignored, and every child would inherit that.
for _number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def until(condition, what="the condition"):
    """Waits for a state, never for a time."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


class Box:
    def __init__(self, tree, uid):
        self.tree, self.uid = tree, uid
        self.folder = Path(tempfile.mkdtemp(prefix="stoker-e2e-")).resolve()
        self.folder.chmod(0o755)
        self._give(self.folder)
        self.env = {
            "PATH": f"{self.folder}/bin:{tree}/bin:/usr/bin:/bin",
            "HOME": str(self.folder),
            "STOKER_HOME": str(self.folder / "home"),
            "STOKER_ON": "local",
            "STOKER_SYSFS": str(self.folder / "sys"),
            "LD_LIBRARY_PATH": str(tree / "fakes"),  # so that no test meets a real GPU
            "TMPDIR": str(self.folder),
            "LC_ALL": "C.UTF-8",
        }
        self.started = []
        self.mkdir("bin")
        for name in "sacct salloc sbatch scancel scontrol sinfo squeue srun".split():
            (self.folder / "bin" / name).symlink_to(tree / "bin/stoker")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.wait()
        if list(self.folder.glob("home/state/*/ledger.db")):
            until(lambda: not self.sh("scancel --me; squeue -h", check=False).stdout, "the jobs to end")
            self.sh("stoker engine stop")
        shutil.rmtree(self.folder)

    def _give(self, path):
        if self.uid:
            os.chown(path, self.uid, self.uid)

    def mkdir(self, name):
        path = self.folder / name
        if not path.is_dir():
            self.mkdir(path.parent)
            path.mkdir()
            self._give(path)
        return path

    def write(self, name, content):
        path = self.mkdir(Path(name).parent) / Path(name).name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o755)
        self._give(path)
        return path

    def configure(self, slurm_conf):
        self.write("home/slurm.conf", slurm_conf)

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def line(self, name):
        """The file's content, once a whole line has been written."""
        return until(lambda: (text := self.read(name)).endswith("\n") and text.strip(), name)

    def _how(self, env):
        identity = {"user": self.uid, "group": self.uid, "extra_groups": []} if self.uid else {}
        return {"cwd": self.folder, "env": self.env | (env or {}), **identity}

    def sh(self, command, check=True, env=None, input="", timeout=2 * PATIENCE_S):
        done = subprocess.run(
            ["bash", "-c", command], capture_output=True, text=True, input=input, timeout=timeout, **self._how(env)
        )
        assert not check or done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def as_root(self, wrapper, command):
        """Runs the command as this box's user, inside a wrapper that needs root."""
        drop = f"setpriv --reuid={self.uid} --regid={self.uid} --clear-groups" if self.uid else ""
        return subprocess.run(
            f"{wrapper} {drop} {command}",
            shell=True,
            capture_output=True,
            text=True,
            check=True,
            stdin=subprocess.DEVNULL,
            timeout=PATIENCE_S,
            cwd=self.folder,
            env=self.env,
        )

    def out(self, command, **options):
        return self.sh(command, **options).stdout.strip()

    def start(self, command, env=None, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        self.started.append(subprocess.Popen(["bash", "-c", f"exec {command}"], text=True, **streams, **self._how(env)))
        return self.started[-1]

    def submit(self, arguments, **options):
        return int(self.out(f"sbatch --parsable {arguments}", **options))

    def job(self, job_id):
        return json.loads(self.out(f"stoker jobs --json {job_id}"))["jobs"][0]

    def finish(self, job_id):
        return until(lambda: (job := self.job(job_id))["ended"] and job, f"job {job_id} to end")

    def engine_pid(self):
        return json.loads(self.out("stoker engine status --json"))["pid"]

    def kill_engine(self):
        if pid := self.engine_pid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            until(lambda: not is_alive(pid), "the engine to die")
        return pid

    def need_namespaces(self):
        if self.sh("unshare --mount true || unshare --user --map-root-user --mount true", check=False).returncode:
            pytest.skip("this system forbids namespaces")


class Tmux:
    """A shell in a tmux server of its own, which draws the screen as a terminal would."""

    def __init__(self, box, columns=80, rows=24):
        self.box = box
        self.tmux = f"tmux -u -f /dev/null -S {box.folder}/tmux"
        box.sh(f"{self.tmux} new-session -d -x {columns} -y {rows} 'PS1=\"$ \" bash --norc'", env={"SHELL": "/bin/sh"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.box.sh(f"{self.tmux} kill-server", check=False)

    def do(self, *words):
        return self.box.sh(f"{self.tmux} {shlex.join(map(str, words))}").stdout

    def enter(self, line):
        self.do("send-keys", "-l", line)
        self.do("send-keys", "Enter")

    def launch(self, line):
        """For a program that is typed to next. Until the shell has run the line, it would take those keys itself."""
        self.enter(f"echo launched; {line}")
        self.expect(r"^launched *$")

    def screen(self):
        return self.do("capture-pane", "-p", "-J")

    def expect(self, pattern):
        """Waits until the screen matches, and returns the match."""
        try:
            return until(lambda: re.search(pattern, self.screen(), re.M), pattern)
        except AssertionError:
            raise AssertionError(f"no {pattern!r} on\n{self.screen()}") from None


class Terminal:
    """A command on a pseudo-terminal, as its controlling one."""

    def __init__(self, box, command):
        self.master, slave = os.openpty()
        self.resize(24, 80)
        self.screen = ""
        self.process = box.start(f"setsid --ctty --wait {command}", stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Waits for the text, and forgets the screen up to its end."""
        deadline = time.monotonic() + PATIENCE_S  # for the whole wait, since a view may redraw for ever
        while text not in self.screen:
            left = deadline - time.monotonic()
            assert left > 0 and select.select([self.master], [], [], left)[0], f"no {text!r} after {self.screen!r}"
            try:
                self.screen += os.read(self.master, 65536).decode(errors="replace")
            except OSError:
                raise AssertionError(f"closed without {text!r} after {self.screen!r}") from None
        before, _, self.screen = self.screen.partition(text)
        return before

    def hang_up(self):
        os.close(self.master)

    def exit_code(self):
        return self.process.wait(PATIENCE_S)
