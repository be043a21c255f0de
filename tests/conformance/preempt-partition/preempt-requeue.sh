#!/bin/bash
# Under REQUEUE the victim waits again, and accounting keeps its first run. One that cannot be requeued ends.
. "$CONFORMANCE_LIB"

cat >job.sh <<'END'
#!/bin/bash
#SBATCH --open-mode=append -o log -p again --gres=gpu:2
vars SLURM_RESTART_COUNT
[[ $SLURM_RESTART_COUNT ]] || gate never
END
again=$(submit job.sh)
once=$(submit -p again --gres=gpu:2 --no-requeue --wrap 'touch up; gate never')
await test -e up -a -s log
winner=$(submit -w gpu001 --gres=gpu:4 --wrap gate)
started "$winner"
settle PENDING state "$again"
settle PREEMPTED state "$once"
field "$again" Restarts
touch go
# Slurm keeps a requeued job back for two minutes unless its start time is moved.
restarted() {
  grep -q COUNT=1 log && return
  [[ $(why "$again") == 'PENDING BeginTime' ]] && sleep 2 && scontrol update JobId="$again" StartTime=now
  false
}
await restarted
finish "$again"
settle $'PREEMPTED\nCOMPLETED' sacct -nPX --duplicates -j "$again" -o State
grep -oE '^SLURM_RESTART.*|CANCELLED AT.*' log | mask
