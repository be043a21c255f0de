#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH --ntasks-per-node 4
#SBATCH --gres=gpu:4
#SBATCH -c 8
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
export MASTER_ADDR=$(hostname)
export MASTER_PORT=$(shuf -i 35000-60000 -n 1)
srun python train.py
