#!/bin/bash
# sbatch --wait on an array waits for every task and returns the highest exit code.
. "$CONFORMANCE_LIB"

try sbatch -Q --wait --array=0-2 --wrap 'touch ran.$SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 1 ? 9 : SLURM_ARRAY_TASK_ID))'
echo ran.*
