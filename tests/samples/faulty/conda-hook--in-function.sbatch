#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -e
prepare() {
    export PATH=/opt/miniforge3/bin:$PATH
    conda activate vision
}
prepare
python train.py
