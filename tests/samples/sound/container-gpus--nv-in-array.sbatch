#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00

set -euo pipefail
flags=(--cleanenv --nv -B /scratch)
srun apptainer exec "${flags[@]}" pytorch.sif python train.py --device cuda
