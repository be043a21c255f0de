#!/bin/bash
# The field names of squeue -O, with their headings.
. "$CONFORMANCE_LIB"

id=$(submit -J fields -p amd -N 1 -n 2 -c 3 --mem=6G -t 90 --comment=note --no-requeue -e "$PWD/err" -o "$PWD/out" --wrap gate)
started "$id"
for name in Name Partition State StateCompact Reason ReasonList NodeList BatchHost BatchFlag NumNodes NumCPUs \
  NumTasks cpus-per-task MinCpus MinMemory TimeLimit Comment Dependency Feature Requeue RestartCnt ArrayTaskID Nice \
  Cluster Deadline tres-alloc WorkDir StdIn StdOut StdErr; do
  squeue -j "$id" -O "$name:" | paste -sd= | mask | sed "s/^/$name /"
done
