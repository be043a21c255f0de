#!/bin/bash
# A step takes all the job's memory unless it asks for less, and cannot ask for more.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
srun --exact -n 1 --mem=3G sh -c 'touch ready; gate' &
gate ready
srun --exact -n 1 --mem=1G echo the rest fits
srun --exact -n 1 --immediate=1 true; echo "the whole memory while some is taken: exit $?"
touch go
wait
srun -n 1 --mem=5G true 2>errors; echo "more than the job has: exit $?"
grep -o 'Memory required by task is not available' errors
END
salloc -p cpu -n 2 --mem=4G bash inside.sh
