#!/bin/bash
# A pattern gives each task, node or step a file of its own.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
srun -o 'task-%t' -e 'error-%2t' sh -c 'echo out $SLURM_PROCID; echo err $SLURM_PROCID >&2'
srun -o 'node-%n-%N' printenv SLURM_PROCID
srun -o 'step-%s-%x' -l echo labelled
srun -N 1 -n 1 -o 'id-%J' true
test -e "id-$SLURM_JOB_ID.3" && echo '%J is JOB.STEP'
END
salloc -J outer -N 2 --ntasks-per-node=2 bash inside.sh
grep . task-* error-* node-* step-* | sort
