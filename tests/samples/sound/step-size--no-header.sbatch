#!/bin/bash
srun -N2 --gres=gpu:4 -t5 python train.py
