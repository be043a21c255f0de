"""Ranks for launch's tests, on stoker and on real Slurm. The first argument names what they do."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

RANK, WORLD_SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
MASTER = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))


def meet():
    """Returns once every rank has come. Rank 0 binds without SO_REUSEADDR, so the port must be really free."""
    if RANK == 0:
        with socket.socket() as server:
            server.bind(("", MASTER[1]))
            server.listen(WORLD_SIZE)
            for peer in [server.accept()[0] for _ in range(WORLD_SIZE - 1)]:
                peer.close()
        return
    while True:
        try:
            with socket.create_connection(MASTER) as master:
                master.recv(1)
                return
        except ConnectionRefusedError:
            time.sleep(0.05)


def describe():
    meet()
    # To a file: Slurm mixes long lines.
    Path(f"described.{os.environ['SLURM_JOB_ID']}.{RANK}").write_text(json.dumps(dict(os.environ)))


def fail(culprit, how, times="1000"):
    """One rank exits, or kills itself, in each of the first attempts. The others would wait for ever."""
    with open(f"pids.{RANK}", "a") as pids:
        print(os.getpid(), file=pids)
    meet()
    if int(os.environ["TORCHELASTIC_RESTART_COUNT"]) >= int(times):
        return
    if RANK != int(culprit):
        time.sleep(1000)
    print("last words", file=sys.stderr)
    if how.startswith("SIG"):
        os.kill(os.getpid(), signal.Signals[how])
    sys.exit(int(how))


def listen(*last):
    """Notes each signal in a file, and exits after one of `last`."""
    wanted = {signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    notes = Path(f"signals.{RANK}")
    notes.touch()
    patience = 1000
    while caught := signal.sigtimedwait(wanted, patience):
        name = signal.Signals(caught.si_signo).name
        with notes.open("a") as file:
            print(name, file=file)
        if name in last:
            patience = 0.5  # for an echo, if there were one


globals()[sys.argv[1]](*sys.argv[2:])
