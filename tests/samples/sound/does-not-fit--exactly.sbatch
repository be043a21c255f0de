#!/bin/bash
#SBATCH --job-name=train
#SBATCH -A physics
#SBATCH -N 8
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:a100:4
#SBATCH -c 16
#SBATCH --mem=500000
#SBATCH -t 2-00:00:00

set -euo pipefail
source .venv/bin/activate
export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
srun python train.py
