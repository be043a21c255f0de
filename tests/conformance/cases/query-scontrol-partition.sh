#!/bin/bash
# The keys of scontrol show partition, and scontrol's small queries.
. "$CONFORMANCE_LIB"

scontrol show partition debug | pick PartitionName Default MaxTime DefaultTime Nodes PriorityTier State TotalCPUs TotalNodes TRES
scontrol show partition gpu | pick Default MaxNodes MinNodes OverSubscribe AllowAccounts Hidden DefMemPerNode MaxMemPerNode
scontrol -o show partitions | cut -d' ' -f1
try scontrol show partition nosuch
try scontrol show reservation
scontrol ping | grep -o 'is UP'
scontrol show hostlistsorted n3,n1,n2,a10,a9
scontrol show hostlist n3,n1,n2
scontrol show hostnames 'r[1-2]n[01-02]' | xargs
scontrol show config | awk '/^(DefMemPerCPU|SelectType|SelectTypeParameters|GresTypes|MaxJobCount|KillWait) / { $1 = $1; print }'
says 'invalid keyword' scontrol frobnicate
