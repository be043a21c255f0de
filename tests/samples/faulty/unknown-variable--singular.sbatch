#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
python train.py --workers $SLURM_CPU_PER_TASK
