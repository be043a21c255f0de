#!/bin/bash
#SBATCH --job-name=index
#SBATCH --mem-per-cpu 4G
#SBATCH --gpus 1
#SBATCH -c 8
#SBATCH -t 120
#SBATCH --mem 64G

set -euo pipefail
source .venv/bin/activate
srun python index.py
