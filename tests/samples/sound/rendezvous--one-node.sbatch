#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH -t 10:00:00

set -euo pipefail
source .venv/bin/activate
srun bash -c 'torchrun --nnodes=1 --nproc_per_node=4 --rdzv_backend=c10d --rdzv_id=$RANDOM \
    --rdzv_endpoint=localhost:0 train.py'
