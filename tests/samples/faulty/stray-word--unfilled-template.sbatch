#!/bin/bash
#SBATCH --job-name=rerank
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
#SBATCH --account={{ ACCOUNT }}

set -euo pipefail
source .venv/bin/activate
srun python rerank.py
