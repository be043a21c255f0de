#!/bin/bash
# The forms of --begin, and a start time moved by scontrol.
. "$CONFORMANCE_LIB"

eligible() { field "$(submit --begin="$1" --wrap true)" EligibleTime | cut -d= -f2; }
for date in 2037-01-02 2037-01-02T03:04 2037-01-02T03:04:05 01/02/37 010237; do echo "$date -> $(eligible "$date")"; done
for time in midnight noon teatime 16:30 4:30PM tomorrow; do echo "$time -> $(eligible "$time" | cut -dT -f2)"; done
for delay in 600 10minutes 2hours 1day; do
  now=$(date +%s)
  echo "now+$delay -> $((($(date -d "$(eligible now+$delay)" +%s) - now + 30) / 60)) minutes"
done
says 'Invalid --begin specification' sbatch --begin=someday --wrap true
id=$(submit -b 2037-01-02 --wrap true)
settle 'PENDING BeginTime' why "$id"
try scontrol update JobId="$id" StartTime=now
settle COMPLETED state "$id"
