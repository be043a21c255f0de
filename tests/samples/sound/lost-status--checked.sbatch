#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH -c 8
#SBATCH --mem=48G
#SBATCH -t 06:00:00

source .venv/bin/activate
python train.py 2>&1 | tee train.log
status=${PIPESTATUS[0]}
echo "finished with $status"
exit "$status"
