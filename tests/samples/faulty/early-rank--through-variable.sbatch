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
NODE_RANK=${SLURM_NODEID:-0}
srun python -m torch.distributed.run --nnodes 2 --nproc-per-node 4 --node-rank "$NODE_RANK" \
    --master-addr "$head" --master-port "$port" train.py
