#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
cd "$SLURM_SUBMTI_DIR"
python train.py
