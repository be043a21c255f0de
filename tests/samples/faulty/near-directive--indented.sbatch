#!/bin/bash
#SBATCH --job-name=cluster-cells
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
    #SBATCH --account=genomics

set -euo pipefail
source .venv/bin/activate
srun python cluster_cells.py
