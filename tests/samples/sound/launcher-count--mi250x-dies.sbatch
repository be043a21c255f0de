#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus-per-node=mi250x:8
#SBATCH -c 56
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
# Four cards, two dies on each.
srun python -m torch.distributed.run --standalone --nproc_per_node=8 train.py
