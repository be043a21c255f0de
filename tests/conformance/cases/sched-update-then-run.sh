#!/bin/bash
# A job runs with the partition, nodes, memory and GPUs that scontrol gave it.
. "$CONFORMANCE_LIB"

moved=$(submit -H -p cpu -t 5 --mem=1G --wrap true)
wider=$(submit -H -N 1 --gres=gpu:1 -o wider --wrap 'vars SLURM_JOB_NUM_NODES SLURM_GPUS_ON_NODE')
try scontrol update JobId="$moved" Partition=amd MinMemoryNode=2048 StdOut="$PWD/moved"
try scontrol update job "$wider" NumNodes=2-2 NumTasks=2 NumCPUs=2 Gres=gpu:3
scontrol release "$moved,$wider"
acct "$moved" Partition,NodeList,AllocTRES -X
finish "$wider"
cat wider
ls moved
