#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:h100:1
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python train.py
