#!/bin/bash
#SBATCH --job-name=sweep
#SBATCH -a 0-9
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH -o sweep.log

set -euo pipefail
source .venv/bin/activate
uv run sweep.py --trial "$SLURM_ARRAY_TASK_ID"
