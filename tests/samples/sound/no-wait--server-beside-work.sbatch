#!/bin/bash
#SBATCH --job-name=ask
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
source .venv/bin/activate
vllm serve ./model --port 8000 &
server=$!
python ask.py --url http://localhost:8000
kill "$server"
