#!/bin/bash
#SBATCH --job-name=generate
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00

set -euo pipefail
source .venv/bin/activate
port=$((20000 + SLURM_JOB_ID % 10000))
accelerate launch --num_processes 1 --main_process_port "$port" generate.py --device_map auto
