#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00
#SBATCH --signal=B:TERM@300

set -euo pipefail
source .venv/bin/activate
exec srun python train.py --save-on-term
