#!/bin/bash
#SBATCH --job-name=embed
#SBATCH -N 1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH -c 7
#SBATCH -t 240

set -euo pipefail
module load rocm
srun bash -c 'export ROCR_VISIBLE_DEVICES=$SLURM_LOCALID
    export HIP_VISIBLE_DEVICES=$SLURM_LOCALID
    exec python embed.py'
