#!/bin/bash
#SBATCH --job-name=fit
#SBATCH -N 2
#SBATCH --ntasks-per-node 4
#SBATCH --gres=gpu:4
#SBATCH -c 8
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
srun python main.py fit --trainer.devices=4 --trainer.num_nodes=2 --trainer.strategy=ddp
