#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00

set -euo pipefail
source .venv/bin/activate
python train.py &>train.log && python evaluate.py >&2
