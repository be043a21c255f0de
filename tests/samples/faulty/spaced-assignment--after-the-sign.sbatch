#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
LR= 0.001
python train.py --lr "$LR"
