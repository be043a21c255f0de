#!/bin/bash
#SBATCH --job-name=sft
#SBATCH -N 2
#SBATCH -n 2
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
RANK_FLAG='--machine_rank $SLURM_NODEID'
srun sh -c "accelerate launch --multi_gpu --num_machines 2 --num_processes 8 $RANK_FLAG"' \
    --main_process_ip '"$head"' --main_process_port '"$port"' sft.py'
