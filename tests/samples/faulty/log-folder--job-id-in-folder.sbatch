#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --time=02:00:00
#SBATCH -c 8
#SBATCH -e %j/stderr.txt

set -euo pipefail
source .venv/bin/activate
uv run train.py
