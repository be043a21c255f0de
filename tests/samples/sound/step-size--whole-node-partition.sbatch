#!/bin/bash
#SBATCH -N1 -n1 -t5 -p whole --gres=gpu:1
srun -n4 --gres=gpu:4 python train.py
