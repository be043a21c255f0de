#!/bin/bash
#SBATCH --job-name=pose
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:30:00

set -euo pipefail
for seed in 1 2 3; do
    sbatch --gpus=1 -c 8 -t 60 --wrap "python pose.py --device cuda --seed $seed"
done
