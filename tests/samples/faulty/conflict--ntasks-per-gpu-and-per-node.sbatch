#!/bin/bash
#SBATCH --job-name=index
#SBATCH --nodes=1
#SBATCH --gpus=2
#SBATCH --ntasks-per-node=4
#SBATCH --ntasks-per-gpu=2
#SBATCH -c 4
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python index.py
