#!/bin/bash
# To srun a stream named - is its own, and no file.
. "$CONFORMANCE_LIB"

echo through | srun -Q -p cpu -i - -o - cat
srun -Q -p cpu -o out -e - sh -c 'echo complaint >&2' 2>errors
cat errors
ls
