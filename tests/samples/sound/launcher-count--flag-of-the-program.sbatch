#!/bin/bash
#SBATCH --job-name=prepare
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH -t 10:00:00

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=4 prepare.py --num_processes 32 --nnodes 100
