#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00

set -euo pipefail
source .venv/bin/activate
tr -d '\r' <labels.csv >labels-unix.csv
printf 'starting\r\n'
srun python train.py --labels labels-unix.csv
