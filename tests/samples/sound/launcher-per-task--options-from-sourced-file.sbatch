#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH --ntasks-per-node 4
#SBATCH --gres=gpu:4
#SBATCH -c 8
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
source site-options.sh
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
srun $SRUN_OPTIONS torchrun --nnodes 2 --nproc_per_node 4 --rdzv_backend=c10d --rdzv_endpoint="$head:$port" train.py
