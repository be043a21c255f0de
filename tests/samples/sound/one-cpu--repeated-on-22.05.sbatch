#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00

set -euo pipefail
source .venv/bin/activate
srun -c "$SLURM_CPUS_PER_TASK" python train.py --workers 7
