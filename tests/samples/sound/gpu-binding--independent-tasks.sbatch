#!/bin/bash
#SBATCH --job-name=embed
#SBATCH -N 1
#SBATCH -n 4
#SBATCH --gpus-per-task=1
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun bash -c 'python embed.py --shard "$SLURM_PROCID"'
