#!/bin/bash
# --relative, --nodelist and --exclude choose among the job's nodes.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
on() { echo "$* -> $(srun "$@" printenv SLURMD_NODENAME | sort | xargs)"; }
on -N 1 -n 1 -r 0
on -N 1 -n 2 --relative=1
on -N 1 -n 1 -w gpu002
on -N 1 -n 1 -x gpu001
srun -N 1 -n 2 -r 1 vars SLURM_{NODEID,STEP_NODELIST,JOB_NODELIST,STEP_NUM_NODES} | uniq
srun -N 1 -n 1 -w cpu001 true; echo "a node outside the job: exit $?"
srun -N 3 true; echo "too many nodes: exit $?"
END
salloc -N 2 --ntasks-per-node=2 bash inside.sh
