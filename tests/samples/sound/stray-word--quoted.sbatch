#!/bin/bash
#SBATCH --job-name="llama fine tune"
#SBATCH --comment='second try – lower rate'
#SBATCH --gpus-per-node 1
#SBATCH --cpus-per-task 8
#SBATCH --mem 24GB
#SBATCH --time 0-08:00

set -euo pipefail
source .venv/bin/activate
uv run sft.py
