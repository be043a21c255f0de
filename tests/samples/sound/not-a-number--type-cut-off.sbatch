#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gpus-per-node=h100:4
#SBATCH -c 32
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
gpus=$(echo "$SLURM_GPUS_PER_NODE" | cut -d: -f2)
torchrun --standalone --nproc_per_node="$gpus" train.py
