#!/bin/bash
# Widths, justification and suffixes of squeue -O, and formats from variables.
. "$CONFORMANCE_LIB"

submit -H -J a_long_job_name -p cpu --wrap true >/dev/null
squeue -O name,partition | sed 's/$/$/'
squeue -O 'Name:6,Partition:.12,State:.9' | sed 's/$/$/'
squeue -O 'NAME:|,StateCompact:4|,NumNodes:.6 end'
SQUEUE_FORMAT='%j/%P' squeue
SQUEUE_FORMAT2='Name:/,Partition:' squeue
SQUEUE_FORMAT='%j' squeue -h -o %P
echo "[$(SQUEUE_STATES=R squeue -h)] [$(SQUEUE_PARTITION=amd squeue -h)] [$(SQUEUE_NAMES=other squeue -h)]"
says 'Invalid job state specified' squeue -t NOSUCH
