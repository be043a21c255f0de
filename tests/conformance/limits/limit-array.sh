#!/bin/bash
# A limit counts the tasks of an array one by one.
. "${0%/*}/lib.sh"

account sweep GrpTRES=gres/gpu=2
array=$(submit -A sweep -G 1 --array=1-5 --wrap gate)
states() { squeue -hr -j "$array" -o '%K %T' | sort | xargs; }
settle '1 RUNNING 2 RUNNING 3 PENDING 4 PENDING 5 PENDING' states
settle AssocGrpGRES squeue -h -j "$array" -t PD -o %r
touch go
finish "$array"
