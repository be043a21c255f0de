#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
srun -N2 python train.py
