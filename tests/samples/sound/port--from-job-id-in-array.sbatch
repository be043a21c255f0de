#!/bin/bash
#SBATCH --job-name=sft
#SBATCH --array=0-7
#SBATCH -N 1
#SBATCH --gpus-per-node=2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
port=$(expr 10000 + $(echo -n "$SLURM_JOB_ID" | tail -c 4))
accelerate launch --multi_gpu --num_processes 2 --main_process_port "$port" sft.py
