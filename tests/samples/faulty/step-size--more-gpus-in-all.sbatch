#!/bin/bash
#SBATCH -N2 -c8 -t5 --gpus-per-node=2
srun --gpus=8 python train.py
