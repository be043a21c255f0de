#!/bin/bash
# --signal warns the steps before the time limit; with B:, only the batch shell.
. "$CONFORMANCE_LIB"

cat >listen.sh <<'END'
trap "echo $1 >>$SLURM_JOB_NAME.heard" USR1
until [[ -e go ]]; do sleep 0.1 & wait $!; done
END
printf '%s\n' '#!/bin/bash' 'srun bash listen.sh task &' '. listen.sh shell' wait >job.sh
steps=$(submit -J steps -t 2 --signal=USR1@117 job.sh)
shell=$(submit -J shell -t 2 --signal=B:USR1@117 job.sh)
await test -s steps.heard -a -s shell.heard
touch go
acct "$steps" State -X
acct "$shell" State -X
grep . ./*.heard
