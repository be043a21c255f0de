#!/bin/bash
#SBATCH -N1 -n4 -t5
srun -n16 ./solve
