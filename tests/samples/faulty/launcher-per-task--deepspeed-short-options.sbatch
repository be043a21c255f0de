#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N1
#SBATCH -n4
#SBATCH -G4
#SBATCH -c8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
port=$((20000 + SLURM_JOB_ID % 10000))
srun deepspeed --num_gpus 4 --master_port "$port" train.py --deepspeed zero3.json
