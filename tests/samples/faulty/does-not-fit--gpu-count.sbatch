#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus-per-node=8
#SBATCH -c 32
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=gpu train.py
