#!/bin/bash
#SBATCH --job-name=cluster-cells
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH --time=02:00:00
# SBATCH --mem=120G

set -euo pipefail
source .venv/bin/activate
srun python cluster_cells.py
