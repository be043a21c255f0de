#!/bin/bash
#SBATCH --job-name=fit
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source .venv/bin/activate
srun python main.py fit --trainer.num_nodes=2 --trainer.devices=4
