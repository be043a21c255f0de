#!/bin/bash
# scontrol raises an array's throttle, and 0 removes it.
. "$CONFORMANCE_LIB"

id=$(submit --array=0-5%1 --wrap gate)
rows() { squeue -h -j "$id" -o '%i %t' | mask_id | sort | xargs; }
settle 'ID_0 R ID_[1-5%1] PD' rows
scontrol update JobId="$id" ArrayTaskThrottle=3
settle 'ID_0 R ID_1 R ID_2 R ID_[3-5%3] PD' rows
field "${id}_5" ArrayTaskThrottle
scontrol update JobId="$id" ArrayTaskThrottle=0
settle 'ID_0 R ID_1 R ID_2 R ID_3 R ID_4 R ID_5 R' rows
