#!/bin/bash
#SBATCH --job-name=sweep
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --array=0-9
#SBATCH --output=/dev/null

set -euo pipefail
source .venv/bin/activate
python sweep.py --trial "$SLURM_ARRAY_TASK_ID" >"trial-$SLURM_ARRAY_TASK_ID.log" 2>&1
