#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --container-image='registry.example.org#ml/pytorch:24.05'

set -euo pipefail
python /workspace/train.py
