#!/bin/bash
# With safe, a job starts only if the budget covers its whole time limit, and those of the running jobs.
. "${0%/*}/lib.sh"

account funded GrpTRESMins=billing=100
runs -A funded -c 2 -t 30
blocked AssocGrpBillingMinutes -A funded -c 2 -t 30
second=$job
runs -A funded -c 1 -t 30
blocked AssocGrpCPUMinutesLimit -A "$(account metered GrpTRESMins=cpu=10 && echo metered)" -t 11

account granted
qos grant granted GrpTRESMins=gres/gpu=60 Flags=NoDecay
blocked QOSGrpGRESMinutes -A granted -q grant -G 2 -t 31
manage modify qos grant set GrpTRESMins=gres/gpu=70
settle RUNNING state "$job"

account booked GrpTRESRunMins=cpu=30
runs -A booked -t 20
blocked AssocGrpCPURunMinutesLimit -A booked -t 20
touch go
settle RUNNING state "$second"
settle RUNNING state "$job"
