#!/bin/bash
# --constraint picks among partitions by feature, and so does --prefer.
. "$CONFORMANCE_LIB"

runs_on() { echo "$* -> $(srun -Q "$@" printenv SLURMD_NODENAME | tr -d 0-9 | xargs)"; }
runs_on -p gpu,amd -C amd
runs_on -p amd,gpu -C nvidia
runs_on -p cpu,amd -C 'nvidia|amd'
runs_on -p gpu -C '[nvidia|amd]'
runs_on -p gpu -N 2 -n 2 -C 'nvidia*2'
runs_on -p cpu,amd --prefer=amd
says 'Requested node configuration is not available' sbatch -C amd --wrap true
says 'Requested node configuration is not available' sbatch -C 'nvidia&amd' --wrap true
held Features -C 'nvidia|amd'
