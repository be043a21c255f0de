#!/bin/bash
# With ? one met condition is enough; with a comma all are needed.
. "$CONFORMANCE_LIB"

good=$(submit --wrap gate)
never=$(submit -H --wrap true)
either=$(submit -d "afterok:$never?afterok:$good" --wrap true)
both=$(submit -d "afterok:$never,afterany:$good" --wrap true)
remaining() { squeue -h -j "$1" -o %E | sed -e "s/:$good/:GOOD/" -e "s/:$never/:NEVER/"; }
remaining "$either"
remaining "$both"
touch go
settle COMPLETED state "$either"
settle 'afterok:NEVER(unfulfilled)' remaining "$both"
why "$both"
