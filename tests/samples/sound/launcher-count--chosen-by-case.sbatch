#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00

set -euo pipefail
source .venv/bin/activate
case $SLURM_JOB_PARTITION in
    dgx*) workers=8 ;;
    *) workers=4 ;;
esac
torchrun --standalone --nproc_per_node=$workers train.py
