#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH --time=7-00:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py
