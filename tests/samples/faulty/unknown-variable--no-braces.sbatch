#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
python train.py --out runs/$SLURM_JOB_ID_best
