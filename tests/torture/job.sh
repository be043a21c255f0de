#!/bin/sh
# job.sh KIND SECONDS EXIT_CODE. It tells $WITNESS what really happened, whatever the ledger says later.
run="$TORTURE_TAG ${SLURM_ARRAY_TASK_ID:--} ${SLURM_RESTART_COUNT:-0}"
echo "start $run" >>"$WITNESS/events"

# Every process of the job inherits the locks, so a GPU is free only when the last of them is gone.
fd=3
for gpu in $(IFS=,; for one in ${SLURM_JOB_GPUS:-$SLURM_STEP_GPUS}; do echo "$one"; done); do
  eval "exec $fd>>\"\$WITNESS/$SLURMD_NODENAME.$gpu\""
  if flock -n $fd; then echo "gpu $run"; else echo "clash $run"; fi >>"$WITNESS/events"
  fd=$((fd + 1))
done

case $1 in
  steps)
    srun -n2 sleep "$2" || exit 99
    srun -n1 true || exit 99
    ;;
  daemon) setsid sleep 100000 & ;;
  chatty) head -c 300000 /dev/zero ;;
esac
[ "$2" = 0 ] || sleep "$2"
echo "end $run" >>"$WITNESS/events"
exit "$3"
