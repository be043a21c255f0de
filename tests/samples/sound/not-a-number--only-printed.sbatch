#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gpus-per-node=h100:4
#SBATCH -c 32
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
printf 'GPUs %s, tasks %s\n' "$SLURM_GPUS_PER_NODE" "$SLURM_TASKS_PER_NODE"
torchrun --standalone --nproc_per_node="$SLURM_GPUS_ON_NODE" train.py
