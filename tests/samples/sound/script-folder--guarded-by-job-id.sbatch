#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00

set -euo pipefail
if [ -n "${SLURM_JOB_ID:-}" ]; then
    here=$SLURM_SUBMIT_DIR
else
    here=$(dirname "$0")
fi
python "$here/train.py"
