#!/bin/bash
# The forms of --signal that are accepted and refused.
. "$CONFORMANCE_LIB"

for signal in USR1 SIGUSR1@90 10@5 B:TERM@120 B:usr2 R:USR1@30 USR1@65535; do
  echo "$signal: $(try sbatch -QH -t 10 --signal="$signal" --wrap true)"
done
for signal in NOSUCH@10 USR1@65536 USR1@soon; do
  says 'Invalid --signal specification' sbatch -H --signal="$signal" --wrap true
done
