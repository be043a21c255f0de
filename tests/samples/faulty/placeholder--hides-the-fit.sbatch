#!/bin/bash
#SBATCH --gpus-per-node=<gpu-type>:1 -c10 -t15
python train.py
