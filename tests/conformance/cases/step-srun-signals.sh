#!/bin/bash
# srun passes USR1 to its tasks; on TERM it ends them and the job.
. "$CONFORMANCE_LIB"

cat >task.sh <<'END'
trap 'touch got.$SLURM_PROCID' USR1
echo "$SLURM_JOB_ID" >"id.$SLURM_PROCID"
while :; do sleep 0.1 & wait $!; done
END
srun -N 2 bash task.sh &
client=$!
await test -s id.0 -a -s id.1
kill -USR1 $client
await test -e got.0 -a -e got.1 && echo 'both tasks got USR1'
state "$(<id.0)"
kill -TERM $client
wait $client
check 'srun failed' $? -ne 0
finish "$(<id.0)"
settle idle sinfo -h -p gpu -o %T
