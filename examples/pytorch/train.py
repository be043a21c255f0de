"""The frame of a distributed PyTorch program. It uses a GPU where there is one, and else the CPU."""

import os
import socket
import sys

import torch  # type: ignore[import]
import torch.distributed as dist  # type: ignore[import]

if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
else:
    device = torch.device("cpu")
dist.init_process_group("nccl" if device.type == "cuda" else "gloo")

rank, world_size = dist.get_rank(), dist.get_world_size()
total = torch.tensor([rank + 1], device=device)
dist.all_reduce(total)
# In one write, since torchrun's workers share their output.
sys.stdout.write(f"rank {rank} of {world_size} on {socket.gethostname()}: the sum is {total.item()}\n")
dist.destroy_process_group()
