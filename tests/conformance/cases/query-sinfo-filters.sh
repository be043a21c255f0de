#!/bin/bash
# sinfo filters by node and state, sorts, and folds nodes that print alike.
. "$CONFORMANCE_LIB"

id=$(submit -w gpu002 -c 32 --wrap gate)
started "$id"
rows() { echo "$* -> $(sinfo -h -o %R:%N "$@" | xargs)"; }
rows -n gpu001
rows --nodes='gpu[001-002],cpu001' -p debug,cpu
rows -t alloc
rows --states=IDLE,MIXED -p gpu,amd
rows -t down
rows -S R
rows -S -R
rows -N -p gpu,amd,cpu -S -N
rows --dead
sinfo -h -o '%D %c %m %N'
sinfo -h -o '%G %N' | sort
SINFO_FORMAT='%R %D' SINFO_PARTITION=cpu sinfo
sinfo -Nl -p amd,cpu | tail -n +2
