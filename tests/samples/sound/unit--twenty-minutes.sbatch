#!/bin/bash
#SBATCH --job-name=smoke-test
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --mem=16G
#SBATCH --time=20:00

set -euo pipefail
source .venv/bin/activate
srun python smoke_test.py
