#!/bin/bash
# A dependency may name a range of an array's tasks, and an id may come with the blank that sbatch printed before it.
. "$CONFORMANCE_LIB"

array=$(submit -H -p cpu --array=1-3 --wrap true)
after=$(submit -p cpu --dependency="afterok:${array}_[1-2]" --wrap true)
squeue -h -j "$after" -o %E | sed "s/:${array}_/:ID_/g"
scontrol release "${array}_1" "${array}_2"
settle COMPLETED state "$after"
batch -p cpu --dependency="afterok: $after" --wrap 'echo ran'
