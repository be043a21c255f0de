#!/bin/bash
#SBATCH --job-name=index
#SBATCH --gpus=2
#SBATCH -c 8
#SBATCH --cpus-per-gpu=4
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python index.py
