#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH -n 2
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
srun python -m torch.distributed.run --standalone --nnodes=2 --nproc_per_node=4 train.py
