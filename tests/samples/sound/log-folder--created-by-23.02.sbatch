#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --output=run-logs/%x-%j.out

set -euo pipefail
source .venv/bin/activate
python train.py
