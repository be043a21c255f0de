#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
python train.py --seed $SLURM_ARRAY_TASKID
