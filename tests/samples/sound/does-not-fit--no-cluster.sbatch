#!/bin/bash
#SBATCH --job-name=train
#SBATCH -p booster
#SBATCH -A climate
#SBATCH -N 256
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=h200:8
#SBATCH -c 24
#SBATCH --mem=1800G
#SBATCH -t 5-00:00:00

set -euo pipefail
source .venv/bin/activate
export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
srun python train.py
