#!/bin/bash
# Lists, ranges and steps of --array, and the forms that are refused.
. "$CONFORMANCE_LIB"

for indices in 7 1,3,8 0-3,7,10-12 0-15:4 0-99:10 1-9:2%2 5,1,3 2,2,3 0-99999; do
  id=$(submit -H --array="$indices" --wrap true)
  echo "$indices -> $(squeue -h -j "$id" -o '%i %K' | mask_id)"
  scancel "$id"
done
for indices in 5-1 a-b 1-3:0 100001; do
  says 'Invalid job array specification' sbatch -H --array="$indices" --wrap true
done
