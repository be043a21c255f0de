#!/bin/bash
# scancel --state ends an array's waiting tasks and spares the running ones.
. "$CONFORMANCE_LIB"

id=$(submit --array=0-5%2 --wrap gate)
rows() { squeue -h -j "$id" -o '%i %t' | mask_id | sort | xargs; }
settle 'ID_0 R ID_1 R ID_[2-5%2] PD' rows
try scancel --state=PENDING "$id"
settle 'ID_0 R ID_1 R' rows
scancel "${id}_0"
settle 'ID_1 R' rows
touch go
settle COMPLETED state "${id}_1"
