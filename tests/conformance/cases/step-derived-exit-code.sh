#!/bin/bash
# A failed step shows in the derived exit code, although the script succeeds.
. "$CONFORMANCE_LIB"

batch -n 2 -p cpu -e errors --wrap 'srun -J fine true; srun -J failed -n 1 sh -c "exit 5"; true'
acct "$job" JobID,JobName,State,ExitCode | mask_id
sacct -nPX -j "$job" -o DerivedExitCode
scontrol -d show job "$job" | pick ExitCode DerivedExitCode
sacct -nP -j "$job.1" -o JobID,JobName | mask_id
sacct -nP -j "$job.batch" -o JobID,JobName | mask_id
