#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
export SING_IMAGE=pytorch.sif
srun apptainer_wrapper exec python train.py --device cuda
