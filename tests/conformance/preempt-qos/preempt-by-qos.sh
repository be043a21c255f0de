#!/bin/bash
# A QOS preempts those that it lists, in the victim's PreemptMode, whatever their partitions' tiers.
. "$CONFORMANCE_LIB"

manage() { sacctmgr -i "$@" >/dev/null; }
manage add qos scraps
manage add qos spare PreemptMode=cancel
manage add qos urgent Preempt=scraps,spare
me=$(id -un)
manage add account lab
manage add user "$me" account=lab
manage modify user "$me" where account=lab set qos+=scraps,spare,urgent
here=(-A lab -w gpu001)
await sbatch --test-only "${here[@]}" --qos=urgent --wrap true

scraps=$(submit "${here[@]}" --qos=scraps --gres=gpu:1 -J scraps --wrap gate)
spare=$(submit "${here[@]}" --qos=spare --gres=gpu:2 -J spare -p debug --wrap gate)
usual=$(submit "${here[@]}" --gres=gpu:1 -J usual --wrap gate)
started "$scraps" "$spare" "$usual"
states() { squeue -h -t all -j "$scraps,$spare,$usual" -S i -o '%j %T' | xargs; }

for options in '-p debug --gres=gpu:1' '--qos=urgent --gres=gpu:4'; do
  waiter=$(submit "${here[@]}" $options --wrap true)
  settle 'PENDING Resources' why "$waiter"
  scancel "$waiter"
done
states
winner=$(submit "${here[@]}" --qos=urgent --gres=gpu:3 --wrap gate)
started "$winner"
states
scancel "$scraps"
touch go
