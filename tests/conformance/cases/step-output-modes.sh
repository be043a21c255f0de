#!/bin/bash
# A step's file is truncated unless appended to; --output also takes none or a rank.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
echo old | tee truncated >appended
srun -n 1 -o truncated sh -c 'echo out; echo err >&2'
srun -n 1 -o appended --open-mode=append echo new
sort truncated; cat appended
echo "none: [$(srun -o none echo hidden)]"
echo "rank 1: [$(srun -o 1 printenv SLURM_PROCID)]"
srun -n 1 -l printf 'no newline'; echo '|'
srun -n 1 -l sh -c 'echo err >&2' 2>&1
srun -n 1 -u printf 'a\0b' | od -An -c
END
salloc -n 2 -N 1 bash inside.sh
