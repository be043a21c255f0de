#!/bin/bash
# aftercorr ties each task to the task with the same index in another array.
. "$CONFORMANCE_LIB"

first=$(submit --array=0-2 --wrap 'gate go.$SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 2))')
second=$(submit --array=0-2 -d aftercorr:"$first" --wrap true)
rows() { squeue -hr -t all -j "$second" -o '%K %t' | sort | paste -sd,; }
rows
touch go.0
settle '0 CD,1 PD,2 PD' rows
touch go.1 go.2
settle '0 CD,1 CD,2 PD' rows
settle 'PENDING DependencyNeverSatisfied' why "${second}_2"
