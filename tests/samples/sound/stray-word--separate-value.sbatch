#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gpus 1
#SBATCH --cpus-per-task   8
#SBATCH --time 02:00:00 --mem 32G
#SBATCH -A vision
#SBATCH --mail-user=

set -euo pipefail
source .venv/bin/activate
srun python rerank.py
