#!/bin/bash
#SBATCH --job-name=train
#SBATCH --partition=gpu
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH -t 120

set -euo pipefail
module load apptainer
apptainer exec --nv pytorch.sif python train.py
