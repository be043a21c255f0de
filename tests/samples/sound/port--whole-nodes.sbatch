#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --exclusive

set -euo pipefail
source .venv/bin/activate
export MASTER_ADDR=$(hostname) MASTER_PORT=12355
srun python train.py
