#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --nodes=1
#SBATCH --ntasks_per_node=1
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate
uv run classify.py
