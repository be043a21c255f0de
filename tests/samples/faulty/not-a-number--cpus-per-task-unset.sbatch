#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-gpu=8
#SBATCH --mem=32G
#SBATCH -t 240

set -e
module load pytorch
python train.py --workers $(($SLURM_CPUS_PER_TASK - 1))
