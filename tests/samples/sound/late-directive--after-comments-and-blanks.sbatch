#!/bin/bash

# ---- resources ----
  
#SBATCH --gpus=1
    # set -e is further down
#SBATCH --cpus-per-task=8

#SBATCH --time=03:00:00
set -euo pipefail
source .venv/bin/activate
srun python ocr.py
