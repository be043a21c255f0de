#!/bin/bash
#SBATCH --job-name=test-collectives
#SBATCH -N 1
#SBATCH -c 16
#SBATCH --mem=32G
#SBATCH -t 60

set -euo pipefail
source .venv/bin/activate
torchrun --standalone --nproc_per_node=8 test_collectives.py --backend gloo
