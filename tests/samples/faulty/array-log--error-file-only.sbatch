#!/bin/bash
#SBATCH --job-name=sweep
#SBATCH --array=1,2,4,8%2
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --output=%x-%A_%a.out
#SBATCH --error=%x-%A.err

set -euo pipefail
source .venv/bin/activate
srun python sweep.py --rank "$SLURM_ARRAY_TASK_ID"
