#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --output=train-$(whoami).log

set -euo pipefail
source .venv/bin/activate
srun python train.py
