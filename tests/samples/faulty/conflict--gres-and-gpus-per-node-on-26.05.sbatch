#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gres=gpu:4
#SBATCH --gpus-per-node=4
#SBATCH -c 32
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=4 train.py
