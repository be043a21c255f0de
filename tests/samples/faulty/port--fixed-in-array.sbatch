#!/bin/bash
#SBATCH --job-name=sft
#SBATCH --array=0-7
#SBATCH -N 1
#SBATCH --gpus-per-node=2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
accelerate launch --multi_gpu --num_processes 2 --main_process_port 29500 sft.py --seed "$SLURM_ARRAY_TASK_ID"
