#!/bin/bash
# --multi-prog runs a program for each rank, with %t and %o filled in.
. "$CONFORMANCE_LIB"

cat >programs <<'END'
# rank  program  arguments
0       echo leader
1,3-4   echo worker rank=%t offset=%o
2       echo 'two  words' last
*       echo rest %t
END
srun -p cpu -n 6 -l --multi-prog programs | sort
printf '%s\n' '0 echo first' '1 echo second' >short
srun -p cpu -n 2 -l --multi-prog short extra | sort
srun -p cpu -n 3 --multi-prog short
echo "a rank without a program: exit $?"
