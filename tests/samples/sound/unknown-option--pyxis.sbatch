#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --container-image=/images/pytorch.sqsh
#SBATCH --container-mounts=/data:/data
#SBATCH --no-container-mount-home
#SBATCH --container-writable

set -euo pipefail
python /data/classify.py
