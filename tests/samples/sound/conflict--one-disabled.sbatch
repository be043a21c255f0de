#!/bin/bash
#SBATCH --job-name=index
#SBATCH --gpus=2
##SBATCH --cpus-per-task=8
#SBATCH --cpus-per-gpu=4
#SBATCH --mem-per-gpu=40G   # not --mem=80G
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python index.py
