#!/bin/bash
#SBATCH --job-name=sft
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
port=$((20000 + SLURM_JOB_ID % 10000))
accelerate launch --multi_gpu --num_processes 4 --main_process_port "$port" sft.py
