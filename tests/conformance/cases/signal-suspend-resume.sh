#!/bin/bash
# A suspended job's processes stop, and go on when it is resumed.
. "$CONFORMANCE_LIB"

id=$(submit --wrap 'srun sh -c "echo \$\$ >pid; gate"; echo finished >result')
await test -s pid
stopped() { grep -q '^State:.T' "/proc/$(<pid)/status"; }
try scontrol suspend "$id"
squeue -h -j "$id" -o '%T %t'
await stopped && echo 'the task is stopped'
touch go
squeue -h -t S -o %T
check 'it has not finished' ! -e result
try scontrol resume "$id"
acct "$id" State -X
cat result
waiting=$(submit -H --wrap true)
says 'Job is pending execution' scontrol suspend "$waiting"
