"""A shared engine, and three real Unix users of it. `from server import people, server` gives the fixtures."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_S, Box, until

NAMES = ("ann", "bo", "cy")


def administer(*command):
    """Other test processes may hold the lock of /etc/passwd."""
    until(lambda: subprocess.run(command, capture_output=True).returncode == 0, " ".join(command))


# Each module that imports it has one of its own, and they must not live at once.
@pytest.fixture(scope="module")
def people():
    """Names and ids: three users, and a group `video` that only the first is in."""
    if os.geteuid() != 0:
        pytest.skip("making users needs root")
    first = 3_000_000 + 4 * os.getpid()
    ids = {f"{name}{os.getpid()}": first + i for i, name in enumerate((*NAMES, "video"))}
    *users, video = ids
    for name, number in ids.items():
        administer("/usr/sbin/groupadd", "-g", str(number), name)
    for name in users:
        more = ["-G", video] if name == users[0] else []
        administer("/usr/sbin/useradd", "-lM", "-u", str(ids[name]), "-g", name, *more, name)
    yield ids
    for name in users:
        administer("/usr/sbin/userdel", "-f", name)
    administer("/usr/sbin/groupdel", video)


class Server:
    """Configure it through `root`, then `start` it. `ann`, `bo` and `cy` are Boxes, each with a `name`."""

    def __init__(self, tree, ids):
        self.root = Box(tree, None)
        self.home = self.root.mkdir("home")
        self.state = self.home / "state" / socket.gethostname().partition(".")[0]
        *users, self.video = ids
        self.users = [Box(tree, ids[name]) for name in users]
        for user, name in zip(self.users, users, strict=True):
            user.name = name
            user.env |= {key: self.root.env[key] for key in ("STOKER_HOME", "STOKER_SYSFS")}
        self.ann, self.bo, self.cy = self.users
        self.engine = None

    def start(self, options=""):
        with open(self.root.folder / "engine.log", "a") as log:
            self.engine = self.root.start(f"stoker engine serve --system {options}", stderr=log)
        until(lambda: self.engine.poll() is not None or self.root.engine_pid(), "the engine")
        assert self.engine.poll() is None, self.root.read("engine.log")
        return self

    def stop(self):
        self.engine.terminate()
        self.engine.wait(PATIENCE_S)

    def close(self):
        if self.engine:
            if self.engine.poll() is not None:
                self.start()
            cancel = "scancel --state=PENDING; squeue -ho %A | xargs -r scancel; squeue -h"
            until(lambda: not self.root.sh(cancel, check=False).stdout, "the jobs to end")
            self.stop()
            for ledger in Path(self.state).glob("ledger.db*"):
                ledger.unlink()
        for box in (*self.users, self.root):
            box.__exit__()


@pytest.fixture
def server(tree, people):
    made = Server(tree, people)
    yield made
    made.close()
