#!/bin/bash
# --wait ends the remaining tasks some seconds after the first one exits.
. "$CONFORMANCE_LIB"

srun -p cpu -n 2 --wait=1 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 100' 2>errors
check 'srun failed' $? -ne 0
grep -o 'First task exited' errors
try srun -p cpu -n 2 -W 60 sh -c '[ $SLURM_PROCID = 0 ] || { sleep 0.5; echo in time; }'
