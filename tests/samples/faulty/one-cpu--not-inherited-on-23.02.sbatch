#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 16
#SBATCH --mem=64G
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun uv run train.py --workers 15
