#!/bin/bash
#SBATCH -N2 --gpus-per-node=4 -c10 -t60
stoker launch python train.py
