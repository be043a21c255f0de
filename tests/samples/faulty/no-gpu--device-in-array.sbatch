#!/bin/bash
#SBATCH --job-name=transcribe
#SBATCH -p a100
#SBATCH --ntasks=1
#SBATCH -c 8
#SBATCH --mem=32G
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
options=(--model large-v3 --device=cuda:0)
uv run transcribe.py "${options[@]}"
