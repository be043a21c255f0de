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
scontrol show hostnames "$SLURM_JOB_NODELIST" | sed 's/$/ slots=4/' >"hosts.$SLURM_JOB_ID"
deepspeed --hostfile "hosts.$SLURM_JOB_ID" --master_addr "$head" --master_port "$port" train.py
