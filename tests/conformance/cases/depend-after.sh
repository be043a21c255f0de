#!/bin/bash
# after: waits for the other job to start or be cancelled; +MINUTES delays it further.
. "$CONFORMANCE_LIB"

first=$(submit -H --wrap gate)
dropped=$(submit -H --wrap true)
next=$(submit -d after:"$first" --wrap true)
delayed=$(submit -d after:"$first"+10 --wrap true)
orphan=$(submit -d after:"$dropped" --wrap true)
settle 'PENDING Dependency' why "$next"
scontrol release "$first"
scancel "$dropped"
settle COMPLETED state "$next"
settle COMPLETED state "$orphan"
state "$first"
why "$delayed"
squeue -h -j "$delayed" -o %E | sed -E 's/:[0-9]+/:ID/'
