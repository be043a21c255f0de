#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --container-image=registry.example.org\#ml/pytorch:24.05

set -euo pipefail
python /workspace/train.py
