#!/bin/bash
#SBATCH --job-name=train
#SBATCH -p whole
#SBATCH --nodes=1
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
nvidia-smi
python train.py --device cuda
