#!/bin/bash
#SBATCH --job-name=embed
#SBATCH -N 1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun bash -c 'CUDA_VISIBLE_DEVICES=$SLURM_LOCALID python embed.py --shard $SLURM_PROCID'
