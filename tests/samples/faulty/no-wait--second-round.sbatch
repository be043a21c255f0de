#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=160G
#SBATCH --time=08:00:00

set -euo pipefail
source .venv/bin/activate
python embed.py --split train &
python embed.py --split test &
wait
torchrun --standalone --nproc_per_node=4 train.py &
