#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
srun --gres=gpu:2 python train.py
