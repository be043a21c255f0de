#!/bin/bash
# scancel selects by name, partition, state, node and user; filters combine.
. "$CONFORMANCE_LIB"

waiting() { submit -H -J "$1" -p "$2" --wrap true >/dev/null; }
waiting a cpu; waiting a amd; waiting b cpu; waiting c debug; waiting d gpu
started "$(submit -J e -w gpu001 --wrap gate)" "$(submit -J f -w gpu002 --wrap gate)" "$(submit -J g -p cpu --wrap gate)"
after() { scancel "$@"; echo "$* -> $(squeue -h -t PD,R -o %j | sort | xargs)"; }
after -n nosuch
after --name=a -p amd
after --jobname b
after -t PD -p cpu
after --partition=debug
after -w gpu002
after --state=running -p gpu
after -u "$(id -un)" -t PENDING | sed 's/^-u [^ ]*/-u USER/'
after --me
