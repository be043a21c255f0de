#!/bin/bash
#SBATCH -N1 -n2 -t5
srun --overcommit -n8 ./solve
