#!/bin/bash
#SBATCH --job-name=sft
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source .venv/bin/activate
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
port=$((20000 + SLURM_JOB_ID % 10000))
launch=(
    accelerate launch --multi_gpu --num_machines 2 --num_processes 8
    --main_process_ip "$head" --main_process_port "$port"
    --machine_rank "$SLURM_PROCID"
)
srun --container-image=/images/train.sqsh "${launch[@]}" sft.py
