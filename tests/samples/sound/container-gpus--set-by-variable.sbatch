#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
export APPTAINER_NV=1
srun apptainer exec pytorch.sif python train.py --device cuda
