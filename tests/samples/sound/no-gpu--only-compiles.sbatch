#!/bin/bash
#SBATCH --job-name=job
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:30:00

set -euo pipefail
module load cuda
nvcc -O3 -arch=sm_80 -o stencil stencil.cu
cmake -B build -DUSE_CUDA=ON && cmake --build build
