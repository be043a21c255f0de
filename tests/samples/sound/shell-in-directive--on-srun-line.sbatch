#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00

set -euo pipefail
srun --container-image=registry.example.org#ml/pytorch:24.05 \
    --container-mounts="$HOME/asr:/workspace" --output="$HOME/train-$SLURM_JOB_ID.log" \
    python /workspace/train.py
