#!/bin/bash
# A job runs if it can end by its deadline, and is dropped once it cannot.
. "$CONFORMANCE_LIB"

held 'Deadline TimeLimit' --deadline=2037-01-02T03:04:05 -t 10
batch --deadline=now+1hour -t 10 --wrap 'echo in time'
full=$(submit -p cpu -c 32 --wrap gate)
started "$full"
late=$(submit -p cpu --deadline=now+63 -t 1 --wrap true)
PATIENCE=90 settle 'DEADLINE DeadLine' why "$late"
squeue -h -t DL -j "$late" -o %t
