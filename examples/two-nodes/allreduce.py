"""Every rank finds rank 0 by its node's name, sends it a number over TCP, and gets back the sum."""

import json
import os
import socket
import time

RANK = int(os.environ["SLURM_PROCID"])
WORLD_SIZE = int(os.environ["SLURM_NTASKS"])
MASTER = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
PATIENCE_S = 60


def introduction() -> dict[str, int | str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpu = visible.split(",")[int(os.environ["SLURM_LOCALID"])] if visible else "none"
    return {"rank": RANK, "host": socket.gethostname(), "gpu": gpu, "number": RANK + 1}


def gather() -> int:
    with socket.create_server(MASTER, backlog=WORLD_SIZE) as server:
        server.settimeout(PATIENCE_S)
        peers = [server.accept()[0] for _ in range(WORLD_SIZE - 1)]
    ranks = [introduction()] + [json.loads(peer.makefile().readline()) for peer in peers]
    for rank in sorted(ranks, key=lambda rank: int(rank["rank"])):
        print(f"rank {rank['rank']} on {rank['host']} with GPU {rank['gpu']}")
    total = sum(int(rank["number"]) for rank in ranks)
    for peer in peers:
        peer.sendall(f"{total}\n".encode())
    print(f"all-reduce over {len(ranks)} ranks: {total}")
    return total


def contribute() -> int:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            with socket.create_connection(MASTER, timeout=PATIENCE_S) as master:
                master.sendall(json.dumps(introduction()).encode() + b"\n")
                return int(master.makefile().readline())
        except ConnectionRefusedError:  # rank 0 is not listening yet
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


if __name__ == "__main__":
    total = gather() if RANK == 0 else contribute()
    if total != WORLD_SIZE * (WORLD_SIZE + 1) // 2:
        raise SystemExit(f"rank {RANK} got the wrong sum: {total}")
