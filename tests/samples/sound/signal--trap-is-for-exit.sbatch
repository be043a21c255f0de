#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300

set -euo pipefail
source .venv/bin/activate
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
srun python train.py --cache "$work" --save-on-usr1
