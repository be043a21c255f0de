#!/bin/bash
#SBATCH -N1 -n1 -t5
srun -N2 ./solve
