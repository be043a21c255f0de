#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source .venv/bin/activate
port=$((20000 + SLURM_JOB_ID % 10000))
deepspeed --master_port "$port" train.py --deepspeed zero3.json
