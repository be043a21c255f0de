#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00
#SBATCH —partition=gpu

set -euo pipefail
source .venv/bin/activate
srun python rerank.py
