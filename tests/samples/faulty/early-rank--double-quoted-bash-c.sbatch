#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH -n 2
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
srun bash -c "torchrun --nnodes=2 --nproc_per_node=4 --node_rank=$SLURM_PROCID \
    --master_addr=$head --master_port=$port train.py"
