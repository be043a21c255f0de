"""What goes wrong meanwhile. Each fault notes the jobs that it may rightly cost; every other job must come through."""

import contextlib
import os
import re
import resource
import signal
import socket
import threading
import time
from collections import Counter

from world import COMMANDS, DESCRIPTORS, Process, processes


def send(process, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(process.pid, number)


def freeze(process):
    """The process as it is once it has stopped, if it still lives."""
    send(process, signal.SIGSTOP)
    while (now := Process.read(process.pid)) and now.state != "T":
        send(process, signal.SIGSTOP)  # its keeper may have continued it
        time.sleep(0.001)
    return now


def engines():
    """Also those that are only starting."""
    everyone = {process.pid: process for process in processes()}
    serving = {pid for pid, process in everyone.items() if process.words("cmdline")[1:3] == ["engine", "serve"]}
    return [everyone[pid] for pid in serving if everyone[pid].parent not in serving]


def keepers_and_spawners():
    """Without the tasks that a keeper has only just forked, which still have its name."""
    named = {process.pid: process for process in processes() if process.name == "stoker-keeper"}
    spawners = {pid for pid, process in named.items() if process.open_files().get(0, "").startswith("socket:")}
    keepers = [one for one in named.values() if one.parent in spawners or one.parent not in named]
    return [one for one in keepers if one.pid not in spawners], [named[pid] for pid in spawners]


class Faults:
    """Each method in ALL returns whether it found something to strike."""

    KILLS = ("kill_engine", "kill_keeper", "kill_spawner", "kill_meter", "kill_client", "replace_binary")
    TROUBLES = ("fill_disk", "flood_engine", "flood_keeper", "starve_engine", "step_clock", "stall_client")
    ALL = KILLS + TROUBLES

    def __init__(self, world, random, chosen):
        self.world, self.random = world, random
        self.struck = Counter()
        self.lost_keepers, self.lost_clients = set(), set()
        self.over = threading.Event()
        # Side by side, so that things also die in the midst of a trouble.
        groups = [[name for name in group if name in chosen] for group in (self.KILLS, self.TROUBLES)]
        self.threads = [threading.Thread(target=self.strike, args=[group], daemon=True) for group in groups if group]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.over.set()
        for thread in self.threads:
            thread.join()
        self.world.set_clock(0)

    def strike(self, names):
        while True:
            for name in self.random.sample(names, len(names)):
                if self.over.wait(self.random.uniform(0, 0.8)):
                    return
                self.struck[name] += bool(getattr(self, name)())

    def linger(self):
        time.sleep(self.random.uniform(0.2, 1.2))

    def some(self, candidates):
        return self.random.sample(candidates, min(1, len(candidates)))

    def kill(self, victims):
        for victim in victims:
            send(victim, signal.SIGKILL)
        return victims

    def kill_engine(self):
        victims = self.kill(engines())
        time.sleep(self.random.uniform(0, 0.1))
        return victims + self.kill(self.some(engines()))  # in its recovery, with luck

    def note_jobs_of(self, keepers):
        victims = [frozen for keeper in keepers if (frozen := freeze(keeper))]
        for victim in victims:
            for path in victim.open_files().values():
                if run := re.search(r"/(\d+)\.(\d+)\.journal", path):
                    self.lost_keepers.add((int(run[1]), int(run[2])))
        return victims

    def kill_keeper(self):
        victims = self.note_jobs_of(self.some(keepers_and_spawners()[0]))
        with_engine = engines() if self.random.random() < 0.3 else []
        self.kill(with_engine)
        return self.kill(victims)

    def kill_spawner(self):
        # A keeper that has only just been forked looks like one, and may have its job by now.
        return self.kill(self.note_jobs_of(keepers_and_spawners()[1]))

    def kill_meter(self):
        return self.kill(self.some([process for process in processes() if process.name == "stoker-meter"]))

    def some_client(self):
        return self.some([process for process in processes() if process.name in COMMANDS])

    def kill_client(self):
        victims = [frozen for client in self.some_client() if (frozen := freeze(client))]
        for victim in victims:
            words = victim.words("environ")
            self.lost_clients |= {word.partition("=")[2] for word in words if word.startswith("TORTURE_TAG=")}
        return self.kill(victims)

    def replace_binary(self):
        self.world.install()
        if self.random.random() < 0.5:
            self.world.run("stoker", "engine", "stop")
        return True

    def fill_disk(self):
        filler = self.world.disk / "filler"
        with filler.open("ab", buffering=0) as file:
            until = time.monotonic() + self.random.uniform(0.3, 1.5)
            while time.monotonic() < until:  # also what is freed meanwhile
                room = os.statvfs(filler)
                with contextlib.suppress(OSError):
                    os.posix_fallocate(file.fileno(), filler.stat().st_size, room.f_bavail * room.f_frsize)
                time.sleep(0.005)
        filler.unlink()
        return True

    def flood(self, path):
        """With more callers than the listener has descriptors, who say nothing and read nothing."""
        with contextlib.ExitStack() as callers:
            for _ in range(DESCRIPTORS + 20):
                caller = callers.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK))
                if caller.connect_ex(str(path)) != 0:
                    return False
            self.linger()
        return True

    def flood_engine(self):
        return self.flood(self.world.state / "engine.sock")

    def flood_keeper(self):
        paths = list(self.world.state.glob("keepers/*.sock"))
        return any(map(self.flood, self.random.sample(paths, len(paths))))

    def starve_engine(self):
        """As when the whole system has run out: it keeps the descriptors that it has, and gets few or none."""
        for engine in engines():
            if not any(path.endswith("engine.log") for path in engine.open_files().values()):
                continue  # it is starting, and would lift the limit
            with contextlib.suppress(ProcessLookupError):
                few = max(8, len(engine.open_files()) + self.random.randint(-20, 2))
                resource.prlimit(engine.pid, resource.RLIMIT_NOFILE, (few, DESCRIPTORS))
                self.linger()
                resource.prlimit(engine.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
            return True
        return False

    def step_clock(self):
        self.world.set_clock(self.random.choice([-1, 1]) * self.random.choice([3, 3600, 30 * 86400]))
        return True

    def stall_client(self):
        """An answer larger than any buffer goes unread, and some command stands still."""
        with self.world.start("sacct", "--starttime=2000-01-01", "--long") as reader:
            victims = self.some_client()
            for victim in victims:
                send(victim, signal.SIGSTOP)
            self.linger()
            for victim in victims:
                send(victim, signal.SIGCONT)
            reader.kill()
        return victims
