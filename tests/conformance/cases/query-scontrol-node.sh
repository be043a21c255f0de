#!/bin/bash
# The keys of scontrol show node, idle and in use.
. "$CONFORMANCE_LIB"

scontrol show node cpu001 | pick NodeName CPUTot CPUEfctv CPUAlloc Sockets CoresPerSocket ThreadsPerCore RealMemory State Gres
id=$(submit -w gpu002 -c 6 --mem=10G --gres=gpu:a100:3 --wrap gate)
started "$id"
scontrol show node gpu002 | pick State CPUAlloc AllocMem Gres AvailableFeatures ActiveFeatures Partitions
scontrol show node=gpu002 | pick CfgTRES AllocTRES
scontrol -d show node gpu002 | pick GresUsed
scontrol -o show nodes | cut -d' ' -f1
scontrol show node 'gpu[001-002]' | grep -o '^NodeName=[^ ]*'
try scontrol show node nosuch
