#!/bin/bash
# salloc --no-shell keeps an allocation for srun --jobid until it is cancelled.
. "$CONFORMANCE_LIB"

try salloc --no-shell -J kept -N 2 -n 2 --gres=gpu:1 2>errors
id=$(grep -om1 'Granted job allocation [0-9]*' errors | cut -d' ' -f4)
squeue -h -j "$id" -o '%j %T %D %N'
srun --jobid="$id" -N 2 -l vars SLURMD_NODENAME SLURM_STEP_ID CUDA_VISIBLE_DEVICES | sort
SLURM_JOB_ID=$id srun -N 1 -n 1 -w gpu002 vars SLURMD_NODENAME SLURM_STEP_ID
scancel "$id"
acct "$id" JobID,State | mask_id
srun --jobid="$id" true
echo "after its end: exit $?"
says 'Invalid job id' srun --jobid=9999999 true
