#!/bin/bash
#SBATCH --job-name=train
#SBATCH --array=0-7
#SBATCH -N 1
#SBATCH --gpus-per-node=2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
torchrun --nproc_per_node=2 --rdzv_backend=c10d --rdzv_endpoint=localhost:0 train.py
