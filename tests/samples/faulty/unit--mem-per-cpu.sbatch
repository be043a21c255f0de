#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem-per-cpu 4
#SBATCH -t 06:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py
