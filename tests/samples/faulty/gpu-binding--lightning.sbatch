#!/bin/bash
#SBATCH --job-name=fit
#SBATCH -N 1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH -c 8
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun python main.py fit --trainer.devices=4 --trainer.strategy=ddp
