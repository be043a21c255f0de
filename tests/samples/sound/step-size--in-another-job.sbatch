#!/bin/bash
#SBATCH -N1 -t5
srun --jobid="$1" --overlap -N4 ./probe
unset SLURM_JOB_ID SLURM_JOBID
srun -N8 ./solve
