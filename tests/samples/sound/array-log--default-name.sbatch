#!/bin/bash
#SBATCH --job-name=sweep
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --array=0-9

set -euo pipefail
source .venv/bin/activate
srun python sweep.py --trial "$SLURM_ARRAY_TASK_ID"
