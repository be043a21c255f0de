#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 1
#SBATCH --gpus-per-node=2
#SBATCH -c 16
#SBATCH --mem=64G
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
deepspeed --num_gpus 2 --master_port=29500 train.py
