#!/bin/bash
# Plane and arbitrary distributions, and fewer tasks than the job has room for.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
ranks() { echo "$* -> $(srun -l "$@" printenv SLURM_NODEID | sort -n | cut -d' ' -f2 | xargs)"; }
ranks -n 8 -m plane=2
ranks -n 6 -m plane=2
ranks -n 5 -m cyclic
ranks -n 5 -m block
ranks -n 4 -m block:cyclic
ranks -n 2
printf '%s\n' gpu002 gpu001 gpu002 gpu002 >hosts
SLURM_HOSTFILE=hosts srun -l -n 4 -m arbitrary printenv SLURMD_NODENAME | sort
srun -n 4 -m cyclic vars SLURM_{PROCID,LOCALID,GTIDS} | sort
END
salloc -N 2 -n 8 --mincpus=4 bash inside.sh
