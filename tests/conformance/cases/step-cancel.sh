#!/bin/bash
# Cancelling one step leaves the job and its other steps running.
. "$CONFORMANCE_LIB"

cat >job.sh <<'END'
#!/bin/bash
srun --overlap -J kept sh -c 'touch first; gate' &
gate first
srun --overlap -J doomed sh -c 'touch second; exec sleep 100'
echo $? >status
wait
END
id=$(submit job.sh)
await test -e second
try scancel "$id.1"
await test -s status
check 'srun failed' "$(<status)" -gt 128
steps() { squeue -hs -j "$id" -o %j | sort | xargs; }
settle 'batch kept' steps
touch go
acct "$id" JobID,JobName,State | mask_id
