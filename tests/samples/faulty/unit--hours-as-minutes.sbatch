#!/bin/bash
#SBATCH --job-name=pretrain
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH --time=12:00

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=4 pretrain.py --epochs 300
