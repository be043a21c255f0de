#!/bin/bash
#SBATCH -J depth
#SBATCH --gres=gpu:2
#SBATCH -c 16
DATA=/scratch/depth/nyu
#SBATCH -t 18:00:00
#SBATCH --mem=96G

set -euo pipefail
source .venv/bin/activate
srun python train_depth.py --data "$DATA"
