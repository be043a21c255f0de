#!/bin/bash
#SBATCH --job-name=embed
#SBATCH -N 1
#SBATCH --gres=gpu:2
#SBATCH -c 16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
CUDA_VISIBLE_DEVICES=0 python embed.py --shard 0 &
CUDA_VISIBLE_DEVICES=1 python embed.py --shard 1 &
wait
