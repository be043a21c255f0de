"""Ranks that meet over gloo, and then one of them fails while the others wait for it."""

import datetime
import os

import torch  # type: ignore[import]
import torch.distributed as dist  # type: ignore[import]

dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=int(os.environ.get("PATIENCE_S", "120"))))
dist.barrier()
record = {} if dist.get_rank() == 1 else {"label": 1}
dist.all_reduce(torch.tensor([record["label"]]))
