#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source .venv/bin/activate
export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
worker() {
    torchrun --nnodes=2 --nproc_per_node=4 --node_rank="$SLURM_NODEID" \
        --master_addr="$MASTER_ADDR" --master_port="$MASTER_PORT" train.py
}
export -f worker
srun bash -c worker
