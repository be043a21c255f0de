#!/bin/bash
# The field names of sinfo -O, with their headings.
. "$CONFORMANCE_LIB"

id=$(submit -p amd -c 4 --mem=8G --gres=gpu:2 --wrap gate)
started "$id"
for name in Partition PartitionName Available Time DefaultTime Nodes NodeList NodeHost NodeAI NodeAIOT CPUs CPUsState \
  Sockets Cores Threads SocketCoreThread Memory AllocMem Disk Features features_act Gres GresUsed StateCompact StateLong \
  Reason Weight PriorityTier Size; do
  sinfo -p amd -O "$name:40" | sed 's/ *$//' | paste -sd= | sed "s/^/$name /"
done
sinfo -p amd -O Partition,Nodes:.6,NodeList:.10 | sed 's/$/$/'
