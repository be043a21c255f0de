#!/bin/bash
# squeue --start lists waiting jobs, and SLURM_TIME_FORMAT changes how times print.
. "$CONFORMANCE_LIB"

started "$(submit -J running -p cpu --wrap gate)"
id=$(submit -J later -p cpu -t 10 --begin=2037-01-02T03:04:05 --wrap true)
settle 'PENDING BeginTime' why "$id"
squeue --start | head -n 1
squeue -h --start -o '%j %S'
SLURM_TIME_FORMAT='%d.%m.%Y %H:%M' squeue -h -j "$id" -O EligibleTime:
SLURM_TIME_FORMAT=%Y field "$id" EligibleTime
