#!/bin/bash
# The variables of an array with a step, and of one given as a list.
. "$CONFORMANCE_LIB"

printf '%s\n' '#!/bin/bash' 'vars SLURM_ARRAY_TASK_{ID,COUNT,MIN,MAX,STEP}' >job.sh
stepped=$(submit -a 2-12:5 -o 'stepped.%3a' job.sh)
listed=$(submit -a 1,4,9 -o 'listed.%a' job.sh)
plain=$(submit -o 'plain.%A.%a' job.sh)
finish "$stepped" "$listed" "$plain"
grep . stepped.*
cut -d' ' -f1-4 listed.*
check 'outside an array, %A is the job id and %a a large number' -e "plain.$plain.4294967294"
