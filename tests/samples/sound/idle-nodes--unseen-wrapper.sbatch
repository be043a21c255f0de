#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --gres gpu:a100:4
#SBATCH --cpus-per-task 32
#SBATCH --time 1-00:00:00

set -euo pipefail
source tools/cluster-functions.sh
launch_everywhere python train.py --config 7b.yaml
