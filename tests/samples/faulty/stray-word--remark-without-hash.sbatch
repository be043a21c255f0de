#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8   one for each loader
#SBATCH --mem=32G
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate
srun python rerank.py --workers 8
