#!/bin/bash
#SBATCH --job-name=index
#SBATCH --ntasks=2
#SBATCH --gpus-per-task=1
#SBATCH --ntasks-per-gpu=2
#SBATCH -c 4
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python index.py
