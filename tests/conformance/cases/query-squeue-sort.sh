#!/bin/bash
# squeue sorts by several keys, by number where the column holds numbers.
. "$CONFORMANCE_LIB"

waiting() { submit -H -J "$1" -p "$2" -t "$3" -c "$4" --mem="$5" --wrap true >/dev/null; }
waiting a gpu 100 2 10G
waiting b cpu 9 10 900M
waiting c amd 20 4 2G
waiting d cpu 600 1 3G
started "$(submit -J e -p cpu -t 50 -c 3 --mem=1G --wrap gate)"
for order in i -i l -l C -m P,-j -P,l t,j -t,-j; do
  echo "$order -> $(squeue -h -o %j --sort="$order" | xargs)"
done
echo "default -> $(squeue -h -o '%P:%t' | xargs)"
echo "variable -> $(SQUEUE_SORT=-j squeue -h -o %j | xargs)"
