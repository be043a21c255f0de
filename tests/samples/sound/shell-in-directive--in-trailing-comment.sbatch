#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --output=%u-%j.out   # %u is $USER, and ~ would not work

set -euo pipefail
source .venv/bin/activate
srun python train.py
