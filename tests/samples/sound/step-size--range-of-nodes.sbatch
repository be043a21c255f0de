#!/bin/bash
#SBATCH -N2-4 -t5
srun -N4 ./solve
