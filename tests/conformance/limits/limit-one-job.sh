#!/bin/bash
# Limits on a single job: it waits for ever, or is refused under DenyOnLimit.
. "${0%/*}/lib.sh"

account brief MaxWall=10 MaxTRES=gres/gpu=2
blocked AssocMaxWallDurationPerJobLimit -A brief -t 11
scontrol update JobId="$job" TimeLimit=10
settle RUNNING state "$job"
blocked AssocMaxGRESPerJob -A brief -G 3
runs -A brief
field "$job" TimeLimit Account QOS
qos denying brief Flags=DenyOnLimit MaxWall=5 MaxTRESPU=gres/gpu=1
refused -A brief -q denying -t 6
refused -A brief -q denying -G 2
manage add account foreign
manage add qos foreign
says 'Invalid account or account/partition combination' sbatch -A foreign --wrap true
says 'Invalid qos specification' sbatch -A brief -q foreign --wrap true
