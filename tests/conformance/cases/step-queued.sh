#!/bin/bash
# srun waits for its resources, says so, and gives up when its job is cancelled.
. "$CONFORMANCE_LIB"

full=$(submit -p cpu -c 32 --wrap gate)
started "$full"
srun -p cpu -J patient echo ran >output 2>messages &
patient=$!
srun -p cpu -J dropped echo ran 2>errors &
dropped=$!
await grep -q queued messages
await grep -q queued errors
scancel -n dropped
try wait $dropped
touch go
try wait $patient
cat output
mask <messages
