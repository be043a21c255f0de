#!/bin/bash
# A job given several partitions runs in one that has room.
. "$CONFORMANCE_LIB"

full=$(submit -p cpu -c 32 --wrap gate)
started "$full"
id=$(submit -H -p cpu,amd -t 5 -o log --wrap 'vars SLURM_JOB_PARTITION SLURMD_NODENAME')
squeue -h -j "$id" -o %P | tr , '\n' | sort | xargs
for partition in cpu amd gpu; do echo "listed under $partition: $(squeue -h -t PD -p $partition | wc -l)"; done
scontrol release "$id"
acct "$id" Partition -X
cat log
