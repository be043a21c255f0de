#!/bin/bash
#SBATCH -N2 -n2 -c8 -t5 --gpus-per-node=4
srun -N1 -n1 --gpus=4 python prepare.py
srun -N2 -n8 -c2 --gpus=8 python train.py
