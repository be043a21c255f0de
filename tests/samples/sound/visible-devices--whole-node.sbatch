#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --exclusive
#SBATCH --gpus-per-node=8
#SBATCH -c 64
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
export CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7
torchrun --standalone --nproc_per_node=8 train.py
