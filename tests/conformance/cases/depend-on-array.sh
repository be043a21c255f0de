#!/bin/bash
# A dependency on an array covers all its tasks; ARRAY_INDEX names one.
. "$CONFORMANCE_LIB"

array=$(submit --array=0-1 --wrap 'gate go.$SLURM_ARRAY_TASK_ID; exit $SLURM_ARRAY_TASK_ID')
task=$(submit -d afterok:"${array}_0" --wrap true)
ok=$(submit -d afterok:"$array" --wrap true)
any=$(submit -d afterany:"$array" --wrap true)
notok=$(submit -d afternotok:"$array" --wrap true)
squeue -h -j "$ok" -o %E | sed -E 's/:[0-9]+/:ID/'
touch go.0
settle COMPLETED state "$task"
why "$any"
touch go.1
settle COMPLETED state "$any"
settle COMPLETED state "$notok"
settle 'PENDING DependencyNeverSatisfied' why "$ok"
