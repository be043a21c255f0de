#!/bin/bash
# Tasks start where srun was called, or in --chdir.
. "$CONFORMANCE_LIB"

mkdir a b
printf '%s\n' '#!/bin/sh' 'echo found in b' >b/program
chmod +x b/program
cat >inside.sh <<'END'
(cd a && srun pwd -P)
srun --chdir="$PWD/b" pwd -P
srun -D a pwd -P
srun -D "$PWD/b" ./program
(cd b && srun program)
END
salloc bash inside.sh | mask
