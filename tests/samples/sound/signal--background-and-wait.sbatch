#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300

set -euo pipefail
source .venv/bin/activate
trap 'kill -USR1 "$work"; wait "$work"' USR1
python train.py --save-on-usr1 &
work=$!
wait "$work"
