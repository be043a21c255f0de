#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -e
conda activate vision
source /opt/miniforge3/etc/profile.d/conda.sh
srun python train.py
