#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH -t 10:00:00
#SBATCH --signal=USR1@600

set -euo pipefail
source .venv/bin/activate
srun torchrun --standalone --nproc_per_node=4 --signals-to-handle=SIGTERM,SIGINT,SIGUSR1 train.py
