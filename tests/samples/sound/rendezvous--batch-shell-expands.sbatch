#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH -n 2
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
srun bash -c "torchrun --nnodes=2 --nproc_per_node=4 --rdzv_backend=c10d --rdzv_id=$RANDOM \
    --rdzv_endpoint=$(hostname):$((20000 + RANDOM % 10000)) train.py"
