#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source .venv/bin/activate
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
if [[ $SLURM_NNODES -eq 1 ]]; then
    meet=(--standalone)
else
    meet=(--rdzv_backend=c10d --rdzv_endpoint="$head:$port")
fi
srun torchrun --nnodes="$SLURM_NNODES" --nproc_per_node=4 "${meet[@]}" train.py
