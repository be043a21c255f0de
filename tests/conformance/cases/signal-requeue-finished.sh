#!/bin/bash
# A finished job can be requeued, and runs again under the same id.
. "$CONFORMANCE_LIB"

id=$(submit -o log --wrap 'vars SLURM_RESTART_COUNT | tee -a runs; test -e fixed')
acct "$id" State -X
touch fixed
try scontrol requeue "$id"
settle PENDING state "$id"
# Slurm keeps a requeued job back for two minutes unless its start time is moved.
restarted() {
  grep -q COUNT=1 runs && return
  [[ $(why "$id") == 'PENDING BeginTime' ]] && sleep 2 && scontrol update JobId="$id" StartTime=now
  false
}
await restarted
settle COMPLETED state "$id"
cat runs
echo "the log holds: $(<log)"
