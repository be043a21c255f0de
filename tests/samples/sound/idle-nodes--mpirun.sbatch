#!/bin/bash
#SBATCH --job-name=train-horovod
#SBATCH -N 2
#SBATCH --ntasks-per-node 4
#SBATCH --gres=gpu:4
#SBATCH -c 8
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
module load openmpi
mpirun -np 8 --map-by ppr:4:node python train_horovod.py
