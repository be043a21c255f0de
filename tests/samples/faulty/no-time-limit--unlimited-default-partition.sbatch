#!/bin/bash
#SBATCH --job-name=job
#SBATCH -N 2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH -c 8

set -euo pipefail
module load rocm
srun --mpi=pmix all_reduce_perf -b 8 -e 8G -f 2 -g 1
