#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH -t 10:00:00

set -euo pipefail
source .venv/bin/activate
uv run torchrun --standalone --nproc-per-node=2 train.py
