#!/bin/bash
# --nice is recorded, is 100 without a value, and can be raised later.
. "$CONFORMANCE_LIB"

held Nice -n 1
held Nice --nice
held Nice --nice=5000
id=$(submit -H --nice=10 --wrap true)
try scontrol update JobId="$id" Nice=200
squeue -h -j "$id" -o %y
says 'Invalid --nice value' sbatch --nice=9999999999 --wrap true
