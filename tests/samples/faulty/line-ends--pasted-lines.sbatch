#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py --epochs 30
srun python evaluate.py
