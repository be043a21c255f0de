#!/bin/bash
# Submits each line of standard input as sbatch's options, one at a time on an idle cluster, and prints
# its verdict and the accounting limit behind that, if any. Runs the same under Slurm and under stoker.
for_ever='^(Partition|QOS|Assoc|Job.s |BadConstraints)'

while read -r -a options; do
  reason=
  if id=$(sbatch --parsable -o /dev/null "${options[@]}" --wrap true 2>said </dev/null); then
    SECONDS=0
    while reason=$(squeue -h -j "$id" -o %r); [[ $reason && ! $reason =~ $for_ever ]] && ((SECONDS < 60)); do sleep 0.02; done
    verdict=runs
    [[ ! $reason ]] || { verdict=waits; scancel "$id"; }
  else
    verdict="refused $?: $(grep 'error: ' said | tail -n 1 | sed 's/.*: //')"
  fi
  echo "$verdict|$(grep -ohE '\b(QOS|Assoc)(Max|Min|Grp)\w+' said - <<<"$reason" | head -n 1)"
done
