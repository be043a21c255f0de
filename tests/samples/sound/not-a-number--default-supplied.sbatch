#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-gpu=8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-8}
torchrun --standalone --nproc_per_node="${SLURM_GPUS_PER_NODE:-4}" train.py
