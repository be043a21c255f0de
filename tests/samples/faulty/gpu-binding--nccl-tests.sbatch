#!/bin/bash
#SBATCH --job-name=job
#SBATCH -N 2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH -c 8
#SBATCH -t 30

set -euo pipefail
module load nccl
srun --mpi=pmix ./build/all_reduce_perf -b 8 -e 4G -f 2 -g 1
