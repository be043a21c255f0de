#!/bin/bash
# A running job can be renamed and shortened, but not moved.
. "$CONFORMANCE_LIB"

id=$(submit -t 60 --wrap gate)
started "$id"
try scontrol update JobId="$id" TimeLimit=30 JobName=renamed Comment='two words'
squeue -h -j "$id" -o '%j|%l|%k'
try scontrol update JobId="$id" TimeLimit-=10
span() { SLURM_TIME_FORMAT=%s squeue -h -j "$id" -o '%l %e %S' | awk '{ print $1, $2 - $3 }'; }
span
says 'no longer pending' scontrol update JobId="$id" Partition=debug
says 'Invalid job id' scontrol update JobId=9999999 TimeLimit=1
says 'not supported' scontrol update JobId="$id" Colour=red
says 'Invalid TimeLimit' scontrol update JobId="$id" TimeLimit=soon
touch go
acct "$id" Timelimit,Comment -X
