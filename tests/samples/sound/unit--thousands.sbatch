#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem-per-cpu=1750
#SBATCH -t 360

set -euo pipefail
source .venv/bin/activate
srun python train.py
