#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --gpu=1
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate
srun python classify.py
