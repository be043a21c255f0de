#!/bin/bash
#SBATCH -N2 -t5
srun -N4 ./solve
