#!/bin/bash
# --nodelist, --exclude, --nodefile and a range of nodes.
. "$CONFORMANCE_LIB"

nodes() { echo "$* -> $(salloc -Q "$@" vars SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES)"; }
printf '%s\n' gpu002 gpu001 gpu002 >hosts
echo gpu002 >host
nodes -w gpu002
nodes -w 'gpu[001-002]'
nodes -N 2 -w gpu002
nodes -x gpu001
nodes -F hosts
nodes -w ./host
nodes -N 1-4
nodes -N 1-2 -x gpu001
nodes -N 1-2 --use-min-nodes -w gpu001
held 'ReqNodeList ExcNodeList' -w gpu002 -x cpu001,gpu001
says 'Invalid node name' sbatch -w nosuch --wrap true
says 'Invalid node name' sbatch -x nosuch --wrap true
