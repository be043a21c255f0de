#!/bin/bash
#SBATCH --job-name=export
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:30:00

set -euo pipefail
source .venv/bin/activate
# For the GPU version use --device cuda.
echo "not running nvidia-smi here"
python export.py --device cpu
