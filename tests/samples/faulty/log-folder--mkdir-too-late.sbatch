#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --time=02:00:00
#SBATCH -c 8
#SBATCH --output=run-logs/%x-%j.out

set -euo pipefail
source .venv/bin/activate
mkdir -p run-logs
python train.py
