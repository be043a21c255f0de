#!/bin/bash
#SBATCH --job-name=fit
#SBATCH -N 1
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=16
#SBATCH -t 240

set -euo pipefail
source .venv/bin/activate
srun python main.py fit --trainer.devices=4 --data.num_workers=15
