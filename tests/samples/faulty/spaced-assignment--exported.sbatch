#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
export OUT = results
python train.py
