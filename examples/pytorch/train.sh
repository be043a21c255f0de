#!/bin/bash
#SBATCH --nodes=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-gpu=4
#SBATCH --time=00:10:00

stoker launch python examples/pytorch/train.py
