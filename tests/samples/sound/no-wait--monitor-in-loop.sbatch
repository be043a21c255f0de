#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
source .venv/bin/activate
(while sleep 60; do nvidia-smi >>usage.log; done) &
srun python train.py
