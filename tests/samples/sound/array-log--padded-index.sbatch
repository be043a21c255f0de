#!/bin/bash
#SBATCH --job-name=sweep
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH -a 0-99
#SBATCH -o sweep-%3a.out
#SBATCH -e sweep-%J.err

set -euo pipefail
source .venv/bin/activate
srun python sweep.py --trial "$SLURM_ARRAY_TASK_ID"
