#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --gpus=1
#SBATCH -c 8 --partion gpu
#SBATCH --mem=32G
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate
srun python classify.py
