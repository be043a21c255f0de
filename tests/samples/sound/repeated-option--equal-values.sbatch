#!/bin/bash
#SBATCH --job-name=fold
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=02:00:00
#SBATCH --mem=32G
#SBATCH -c 8

set -euo pipefail
source .venv/bin/activate
srun python fold.py
