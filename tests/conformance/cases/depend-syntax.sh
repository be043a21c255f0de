#!/bin/bash
# A bare id means afterany, the job sees its dependency, and malformed ones are refused.
. "$CONFORMANCE_LIB"

first=$(submit -H --wrap true)
hide() { sed -E "s/\b$first\b/ID/g"; }
for list in "$first" "AFTEROK:$first" "afterany:$first,singleton"; do
  squeue -h -j "$(submit -H -d "$list" --wrap true)" -o %E | hide
done
for list in afterok afterok:abc "before:$first"; do
  says 'Job dependency problem' sbatch -d "$list" --wrap true
done
next=$(submit -d afterany:"$first" -o log --wrap 'vars SLURM_JOB_DEPENDENCY')
scancel "$first"
finish "$next"
hide <log
