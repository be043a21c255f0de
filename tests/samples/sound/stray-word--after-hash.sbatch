#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gpus=1   # one card — any kind
#SBATCH -c 8 #one for each loader
#SBATCH --time=02:00:00	# h:m:s = two hours
#SBATCH --mem=32G

set -euo pipefail
source .venv/bin/activate
srun python rerank.py
