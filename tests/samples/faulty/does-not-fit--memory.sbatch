#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem=1T
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python train.py
