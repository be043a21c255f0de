#!/bin/bash
# A step overwrites the job's counts of tasks and nodes, unless --preserve-env is given.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
srun -N 1 -n 1 vars SLURM_{NTASKS,NPROCS,NNODES,STEP_NUM_TASKS,STEP_NUM_NODES}
srun -N 1 -n 1 --preserve-env vars SLURM_{NTASKS,NPROCS,NNODES,STEP_NUM_TASKS,STEP_NUM_NODES}
END
salloc -N 2 -n 4 bash inside.sh
