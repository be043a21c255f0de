#!/bin/bash
# What srun --export passes to the tasks.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
export KEPT=1 OTHER=2
for list in ALL NONE KEPT KEPT,NEW=3 ALL,NEW=3 ALL,KEPT=4; do
  echo "$list -> $(srun --export=$list "$PWD/.bin/vars" KEPT OTHER NEW SLURM_PROCID)"
done
SLURM_EXPORT_ENV=OTHER srun "$PWD/.bin/vars" KEPT OTHER
SLURM_EXPORT_ENV=NONE srun --export=ALL vars KEPT OTHER
END
salloc bash inside.sh
