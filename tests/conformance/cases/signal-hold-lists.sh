#!/bin/bash
# hold and release take a list of ids, or a job name.
. "$CONFORMANCE_LIB"

later() { submit -b now+1hour -J "$1" --wrap true; }
a=$(later a) b=$(later b) c=$(later twin) d=$(later twin)
on_hold() { squeue -h -j "$a,$b,$c,$d" -o '%j %Q' | awk '$2 == 0 { print $1 }' | sort | xargs echo held:; }
try scontrol uhold "$a,$b"
on_hold
why "$a"
try scontrol hold jobname=twin
on_hold
try scontrol release "$a" "$c"
on_hold
try scontrol release name=twin
on_hold
says 'Invalid job id' scontrol hold 9999999
