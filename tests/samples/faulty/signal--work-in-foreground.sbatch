#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --signal=B:SIGUSR1@120

set -euo pipefail
source .venv/bin/activate
requeue() {
    scontrol requeue "$SLURM_JOB_ID"
}
trap requeue SIGUSR1
srun uv run train.py --resume
