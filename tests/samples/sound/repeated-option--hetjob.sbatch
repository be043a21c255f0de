#!/bin/bash
#SBATCH --job-name=fold
#SBATCH --time=02:00:00
#SBATCH --ntasks=1 --cpus-per-task=4 --mem=16G
#SBATCH hetjob
#SBATCH --ntasks=1 --cpus-per-task=16 --mem=64G --gpus=1

set -euo pipefail
source .venv/bin/activate
srun --het-group=0 python feed.py : --het-group=1 python fold.py
