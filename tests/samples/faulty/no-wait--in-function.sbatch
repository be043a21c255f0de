#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00

set -euo pipefail
source .venv/bin/activate
start() {
    uv run evaluate.py --device "cuda:$1" --shard "$1" &
}
for gpu in 0 1 2 3; do start "$gpu"; done
