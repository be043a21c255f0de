#!/bin/bash
# When its job is cancelled, salloc says so and sends the --kill-command signal.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
trap 'echo got USR1; exit' USR1
echo "$SLURM_JOB_ID" >id
while :; do sleep 0.1 & wait $!; done
END
salloc --kill-command=USR1 bash inside.sh 2>errors &
await test -s id
scancel "$(<id)"
wait
grep -o 'has been revoked' errors
acct "$(<id)" State -X
