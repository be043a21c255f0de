#!/bin/bash
#SBATCH --job-name=train
# Submit with: sbatch --gpus=N --cpus-per-task=8 train.sbatch
#SBATCH --time=02:00:00
#SBATCH --output=%x-%j.out

set -euo pipefail
source .venv/bin/activate
nvidia-smi
srun python train.py --device cuda
