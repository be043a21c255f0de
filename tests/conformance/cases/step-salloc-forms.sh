#!/bin/bash
# salloc reads SALLOC_* variables, runs the shell by default, and is silent with --quiet.
. "$CONFORMANCE_LIB"

SALLOC_PARTITION=cpu SALLOC_TIMELIMIT=7 salloc sh -c 'squeue -h -j $SLURM_JOB_ID -o "%P %l %j"'
SALLOC_PARTITION=cpu salloc -p amd -n 2 -c 3 --mem=2G \
  vars SLURM_{JOB_PARTITION,NTASKS,CPUS_PER_TASK,TASKS_PER_NODE,JOB_CPUS_PER_NODE,MEM_PER_NODE,PROCID,SUBMIT_DIR} | mask
echo 'from stdin' | salloc cat
salloc --quiet true 2>errors
echo "quiet: $(wc -c <errors) bytes"
says 'Unable to' salloc ./missing
says 'invalid partition' salloc -p nowhere true
await prints '' squeue -h
