#!/bin/bash
# sacct selects by name, partition, node, state, size and time.
. "$CONFORMANCE_LIB"

since=$(date +%FT%T)
a=$(submit -J a -p cpu -c 4 --wrap true)
b=$(submit -J b -p amd --wrap false)
c=$(submit -J c -N 2 --wrap true)
d=$(submit -J d -p cpu -H --wrap true)
scancel "$d"
for id in "$a" "$b" "$c" "$d"; do acct "$id" State >/dev/null; done
names() { sacct -nPX -o JobName -j "$a,$b,$c,$d" "$@" | xargs; }
for options in '' --name=a,c '-r cpu' --partition=amd,gpu '-N gpu002' '--nodelist=amd001,cpu001' \
  '--nnodes=2' '--ncpus=3-8' '-S now+1hour -E now+2hours'; do
  echo "[$options] $(names $options)"
done
for states in F completed CD,FAILED; do echo "[$states] $(names -S "$since" -E now+60 -s $states)"; done
names -u "$(id -un)" -S now-1hour
says 'Invalid field requested' sacct -o Colour
echo "unknown job: [$(sacct -n -j 9999999)]"
