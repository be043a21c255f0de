#!/bin/bash
#SBATCH --job-name=two-nodes
#SBATCH --partition=gpu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=a100:4
#SBATCH --mem=200G
#SBATCH --time=00:10:00

# Submit it from the top of the checkout: a job starts in the folder that it was submitted from.
set -euo pipefail

MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
MASTER_PORT=$(python3 -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
export MASTER_ADDR MASTER_PORT

echo "$SLURM_NTASKS tasks on $SLURM_JOB_NODELIST will meet at $MASTER_ADDR"
srun --kill-on-bad-exit=1 python3 examples/two-nodes/allreduce.py
