#!/bin/bash
#SBATCH -N2 -t5
srun -n256 ./solve
