#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00

set -euo pipefail
source .venv/bin/activate
step=(--ntasks=4 --cpus-per-task=8 --kill-on-bad-exit=1)
train() {
    srun "${step[@]}" torchrun --standalone --nproc_per_node=4 "$@"
}
train train.py --epochs 10
