#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=nvme:100
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun bash -c 'nvidia-smi && python train.py'
