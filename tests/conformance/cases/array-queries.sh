#!/bin/bash
# One task can be named as ARRAY_INDEX or by its own job id.
. "$CONFORMANCE_LIB"

id=$(submit --array=0-4%2 --wrap 'echo $SLURM_JOB_ID >id.$SLURM_ARRAY_TASK_ID; gate')
await test -s id.0 -a -s id.1
own=$(<id.1)
squeue -h -j "${id}_1" -o '%i %t' | mask_id
squeue -h -j "$own" -o '%i %t' | mask_id
squeue -hr -j "${id}_0,${id}_3" -o '%i %t' | mask_id | sort
check '%A is its own id and %F the array' "$(squeue -h -j "${id}_1" -o '%A %F')" = "$own $id"
check 'scontrol agrees' "$(field "${id}_1" JobId ArrayJobId ArrayTaskId)" = "JobId=$own ArrayJobId=$id ArrayTaskId=1"
scontrol -o show job "$id" | grep -o 'ArrayTaskId=[^ ]*' | sort
touch go
acct "$id" State >/dev/null
sacct -nP -j "${id}_1" -o JobID,State | mask_id
check 'JobIDRaw is its own id' "$(sacct -nPX -j "${id}_1" -o JobIDRaw)" = "$own"
