#!/bin/bash
# requeuehold stops a running job and holds it; --no-requeue forbids requeueing.
. "$CONFORMANCE_LIB"

id=$(submit --wrap 'echo run >>runs; gate')
fixed=$(submit --no-requeue --wrap gate)
await test -s runs
started "$fixed"
try scontrol requeuehold "$id"
settle PENDING state "$id"
field "$id" Priority Restarts
says 'Requested operation is presently disabled' scontrol requeue "$fixed"
state "$fixed"
allocation=$(salloc --no-shell 2>&1 | grep -om1 'allocation [0-9]*' | cut -d' ' -f2)
says 'Only batch jobs are accepted or processed' scontrol requeue "$allocation"
says 'Invalid job id' scontrol requeue 9999999
