#!/bin/bash
# --immediate gives up when the resources are busy, and leaves nothing in the queue.
. "$CONFORMANCE_LIB"

try srun -p cpu --immediate=5 echo room
full=$(submit -p cpu -c 32 --wrap gate)
started "$full"
says 'Unable to allocate resources' srun -p cpu --immediate true
says 'Unable to allocate resources' srun -p cpu -I1 true
says 'Requested nodes are busy' salloc -p cpu --immediate true
await prints '' squeue -h -t PD
