#!/bin/bash
#SBATCH --job-name=train
#SBATCH -p burst
#SBATCH --gres=gpu:l4:1
#SBATCH -c 8
#SBATCH --mem=16G
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python train.py
