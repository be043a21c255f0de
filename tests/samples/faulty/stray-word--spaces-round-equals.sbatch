#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --time=02:00:00
#SBATCH --account = vision

set -euo pipefail
source .venv/bin/activate
srun python rerank.py
