#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --part=gpu
#SBATCH --accou=vision
#SBATCH --err=%x-%j.err

set -euo pipefail
source .venv/bin/activate
srun python classify.py
