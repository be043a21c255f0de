#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=$WORKERS
#SBATCH --mem=32G
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py
