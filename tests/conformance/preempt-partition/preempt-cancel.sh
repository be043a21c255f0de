#!/bin/bash
# A job of a higher tier takes the GPUs of one whose partition says CANCEL.
. "$CONFORMANCE_LIB"

victim=$(submit -p spot --gres=gpu:4 -o victim.log --wrap 'touch up; gate')
await test -e up
batch -w gpu001 --gres=gpu:1 --wrap 'echo ran'
settle 'PREEMPTED None' why "$victim"
acct "$victim" JobName,State
grep -o 'CANCELLED AT.*' victim.log | mask
sinfo -h -p again,spot,safe -o '%R %M' | sort
scontrol show partition kind | pick GraceTime PreemptMode
