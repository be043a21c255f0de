#!/bin/bash
#SBATCH -N1 -n4 -c2 -t5 --gpus-per-node=2
srun -n4 --gpus-per-task=1 python train.py
