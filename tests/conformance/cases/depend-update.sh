#!/bin/bash
# scontrol replaces or clears a dependency, and refuses a circle.
. "$CONFORMANCE_LIB"

a=$(submit -H --wrap true)
b=$(submit -H --wrap true)
id=$(submit -d afterok:"$a" --wrap true)
try scontrol update JobId="$id" Dependency=afterany:"$b"
check 'it waits for the other job' "$(squeue -h -j "$id" -o %E)" = "afterany:$b(unfulfilled)"
says 'Circular job dependency' scontrol update JobId="$b" Dependency=afterok:"$id"
scancel "$a"
state "$id"
try scontrol update JobId="$id" Dependency=
settle COMPLETED state "$id"
field "$id" Dependency
