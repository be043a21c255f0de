#!/bin/bash
#SBATCH --job-name=cluster-cells
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00
##SBATCH --partition=debug
###SBATCH --time=00:10:00

set -euo pipefail
source .venv/bin/activate
srun python cluster_cells.py
