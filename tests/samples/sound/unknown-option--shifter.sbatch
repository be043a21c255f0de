#!/bin/bash
#SBATCH --job-name=classify
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00
#SBATCH --image=example/pytorch:24.06
#SBATCH --module=gpu,nccl-plugin

set -euo pipefail
srun shifter python classify.py
