#!/bin/bash
# srun outside a job makes one, named after its program, with the step's result.
. "$CONFORMANCE_LIB"

try srun -p cpu -n 2 -c 3 sh -c 'echo $SLURM_JOB_ID >id; vars SLURM_JOB_NAME SLURM_CPUS_PER_TASK SLURM_CPUS_ON_NODE SLURM_STEP_ID; exit 4'
acct "$(<id)" JobID,JobName,AllocCPUS,NTasks,State,ExitCode | mask_id
field "$(<id)" BatchFlag JobState ExitCode
srun -N 2 vars SLURM_NTASKS SLURM_TASKS_PER_NODE | uniq -c
srun -p cpu -n 40 --overcommit vars SLURM_NTASKS | uniq -c
says 'No command given' srun -n 1
