#!/bin/bash
# Submit with: sbatch -N4 solve.sbatch
#SBATCH -t5
srun -N4 ./solve
