#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
srun apptainer exec --nv --bind /scratch train.sif \
    uv run --frozen torchrun --standalone --nproc-per-node 8 train.py
