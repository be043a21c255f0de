#!/bin/bash
#SBATCH --job-name=sft
#SBATCH -N 2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=h100:4
#SBATCH -c 32
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
total=$((SLURM_NNODES * SLURM_GPUS_PER_NODE))
srun accelerate launch --multi_gpu --num_machines 2 --num_processes "$total" --rdzv_backend c10d \
    --main_process_ip "$head" --main_process_port "$port" sft.py
