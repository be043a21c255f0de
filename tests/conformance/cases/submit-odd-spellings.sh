#!/bin/bash
# Values as scripts put them together: with a part left out, a comma too many, or padded.
. "$CONFORMANCE_LIB"

for nodes in -2 0-2 1-0 ' 2' +2; do batch --nodes="$nodes" --wrap 'echo "$SLURM_NNODES nodes"'; done
held 'NumTasks CPUs/Task MinMemoryNode Nice' --ntasks=' 2' --cpus-per-task=+3 --mem=' 1G' --nice=+10
held TimeLimit --time=1-
for tasks in '1,3,' '1, 3' 1-3%; do held ArrayTaskId --array="$tasks"; done
held ArrayTaskId --array=1-3 --array=
batch --gpus=1 --gpus= --wrap 'vars SLURM_GPUS_ON_NODE'
for events in END,ABORT NONE,END; do held MailType --mail-type="$events"; done
id=$(submit --begin=uts1893456000 --wrap true)
settle 1893456000 env SLURM_TIME_FORMAT=%s squeue -h -j "$id" -o %S
for option in '--begin=now + 1hour' '--profile=task,' '--acctg-freq=task=10,'; do held JobState "$option"; done
