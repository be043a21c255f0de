#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
source .venv/bin/activate
srun python "${0%/*}/train.py" --epochs 5
