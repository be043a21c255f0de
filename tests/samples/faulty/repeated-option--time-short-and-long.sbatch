#!/bin/bash
#SBATCH --job-name=fold
#SBATCH --time=24:00:00
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH -t 00:30:00

set -euo pipefail
source .venv/bin/activate
srun python fold.py
