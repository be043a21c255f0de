#!/bin/bash
# scontrol changes or releases some tasks of an array and leaves the others.
. "$CONFORMANCE_LIB"

id=$(submit -H -J sweep -t 10 --array=0-4 --wrap gate)
rows() { squeue -hr -j "$id" -o "%K $1" | sort | paste -sd,; }
try scontrol update JobId="${id}_2" TimeLimit=5
try scontrol update JobId="${id}_[0-1]" JobName=early
rows '%j %l'
try scontrol update JobId="$id" Comment=all
rows %k
try scontrol release "${id}_3"
settle '0 PD,1 PD,2 PD,3 R,4 PD' rows %t
try scontrol release "$id"
settle '0 R,1 R,2 R,3 R,4 R' rows %t
