#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun bash -c 'torchrun --standalone --nproc_per_node=1 train.py --seed "$SLURM_PROCID"'
