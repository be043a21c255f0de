#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
CUDA_VISIBLE_DEVICES=4,5 uv run torchrun --standalone --nproc_per_node=2 train.py
