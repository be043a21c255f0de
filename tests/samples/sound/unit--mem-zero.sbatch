#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH -c 32
#SBATCH --mem=0
#SBATCH -t 06:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py
