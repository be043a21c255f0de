#!/bin/bash
# The fields of a finished job and its steps.
. "$CONFORMANCE_LIB"

id=$(submit -J fields -C nvidia -N 2 --ntasks-per-node=2 -c 2 --gres=gpu:a100:1 --mem=3G -t 1-01:00 \
  --comment='two words' --wrap 'srun -N 1 -n 1 -c 2 --exact -w gpu002 true')
acct "$id" JobID,JobName,Cluster,Partition,NNodes,NTasks,NCPUS,NodeList | mask_id
for name in AllocNodes ReqNodes ReqCPUS ReqMem ReqTRES AllocTRES Timelimit TimelimitRaw Constraints Comment WorkDir \
  Suspended Reservation Submit Eligible Start End; do
  sacct -PX -j "$id" -o $name | paste -sd= | mask
done
check 'owner' "$(sacct -nPX -j "$id" -o User,UID,Group,GID)" = "$(id -un)|$(id -u)|$(id -gn)|$(id -g)"
IFS='|' read -r start end elapsed cpu < <(SLURM_TIME_FORMAT=%s sacct -nPX -j "$id" -o Start,End,ElapsedRaw,CPUTimeRAW)
check 'times add up' "$elapsed $cpu" = "$((end - start)) $((elapsed * 8))"
