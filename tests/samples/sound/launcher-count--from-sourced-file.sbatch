#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00

set -euo pipefail
source .venv/bin/activate
WORKERS=8
source ./run-settings.sh
torchrun --standalone --nproc_per_node="$WORKERS" train.py
