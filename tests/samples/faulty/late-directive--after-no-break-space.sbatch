#!/bin/bash
# Pasted from the wiki.
 
#SBATCH --job-name=ocr
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=03:00:00

set -euo pipefail
source .venv/bin/activate
uv run ocr.py --pages scans
