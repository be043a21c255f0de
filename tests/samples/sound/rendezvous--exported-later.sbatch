#!/bin/bash
#SBATCH --job-name=train
#SBATCH -N 2
#SBATCH --ntasks-per-node 4
#SBATCH --gres=gpu:4
#SBATCH -c 8
#SBATCH -t 08:00:00

set -euo pipefail
source .venv/bin/activate
MASTER_ADDR=`hostname -f`
MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
export MASTER_ADDR MASTER_PORT
srun python train.py --init-method env://
