#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH -t 240

set -e
source .venv/bin/activate
torchrun --standalone --nproc_per_node=$SLURM_GPUS_PER_NODE train.py
