#!/bin/bash
# --test-only says where a job would run, on stderr, and submits nothing.
. "$CONFORMANCE_LIB"

where() { "$@" 2>&1 >stdout | grep -o 'using .*'; echo "exit ${PIPESTATUS[0]}, $(wc -c <stdout) bytes on stdout"; }
where sbatch --test-only -p cpu -c 4 --wrap 'touch ran'
where sbatch --test-only -N 2 --ntasks-per-node=3 --wrap 'touch ran'
where srun --test-only -p amd -n 2 touch ran
says 'Requested node configuration is not available' sbatch --test-only --gres=gpu:5 --wrap true
says 'invalid partition' sbatch --test-only -p nowhere --wrap true
echo "queued: $(squeue -h | wc -l)"
check 'nothing ran' ! -e ran
