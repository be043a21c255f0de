#!/bin/bash
# Nobody is preempted while there is room, nor where that would not make enough, nor under OFF, nor by a peer.
. "$CONFORMANCE_LIB"

safe=$(submit -p safe --gres=gpu:1 -J safe --wrap gate)
large=$(submit -p spot --gres=gpu:2 -J large --wrap gate)
no_gpu=$(submit -p spot -J no-gpu --wrap gate)
started "$safe" "$large" "$no_gpu"
states() { squeue -h -t all -j "$safe,$large,$no_gpu" -S i -o '%j %T' | xargs; }

batch -w gpu001 --gres=gpu:1 --wrap 'echo beside them'
states
for options in '-w gpu001 --gres=gpu:4' '-p again --gres=gpu:3'; do
  waiter=$(submit $options --wrap true)
  settle 'PENDING Resources' why "$waiter"
  scancel "$waiter"
done
states
batch -w gpu001 --gres=gpu:3 --wrap 'echo in the place of one'
states
touch go
