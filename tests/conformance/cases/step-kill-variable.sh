#!/bin/bash
# SLURM_KILL_BAD_EXIT acts as -K, and -K0 overrides it.
. "$CONFORMANCE_LIB"

cat >task.sh <<'END'
[ "$SLURM_PROCID" = 0 ] && { gate ready; touch failed; exit 3; }
touch ready; gate failed; exec "$@"
END
export SLURM_KILL_BAD_EXIT=1
srun -p cpu -n 2 sh task.sh sleep 100
check 'srun failed' $? -ne 0
rm ready failed
try srun -p cpu -n 2 -K0 sh task.sh sh -c 'sleep 0.5; echo survived'
