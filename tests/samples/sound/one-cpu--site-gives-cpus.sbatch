#!/bin/bash
#SBATCH --job-name=train
#SBATCH -p gpu
#SBATCH -N 1
#SBATCH --gpus-per-node=4
#SBATCH --mem=128G
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=4 train.py --workers 8
