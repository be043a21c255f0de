#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH -N 1
#SBATCH --gres=gpu:4
#SBATCH -c 32
#SBATCH --mem=200G
#SBATCH -t 10:00:00

set -euo pipefail
source .venv/bin/activate
pids=()
for gpu in 0 1 2 3; do
    python evaluate.py --device "cuda:$gpu" &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done
