#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gpus-per-node v100:2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
GPUS=${SLURM_GPUS_PER_NODE:-1}
uv run python -m torch.distributed.run --standalone --nproc-per-node "$GPUS" train.py
