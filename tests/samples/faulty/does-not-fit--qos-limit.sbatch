#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --qos=debug
#SBATCH --time=04:00:00

set -euo pipefail
source .venv/bin/activate
srun python train.py
