#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=2
#SBATCH --cpus-per-gpu=8
#SBATCH --mem-per-gpu=80
#SBATCH -t 06:00:00

set -euo pipefail
source .venv/bin/activate
uv run train.py
