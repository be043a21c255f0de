#!/bin/bash
#SBATCH --job-name=fold
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=16
#SBATCH --time=06:00:00
#SBATCH --gres=gpu:1

set -euo pipefail
source .venv/bin/activate
srun python fold.py
