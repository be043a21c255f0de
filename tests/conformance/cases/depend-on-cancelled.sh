#!/bin/bash
# A cancelled job counts as not ok, and a successful one never meets afternotok.
. "$CONFORMANCE_LIB"

cancelled=$(submit -H --wrap true)
good=$(submit --wrap gate)
ok=$(submit -d afterok:"$cancelled" --wrap true)
notok=$(submit -d afternotok:"$cancelled" --wrap true)
rescue=$(submit -d afternotok:"$good" --wrap true)
behind=$(submit -d afterok:"$ok" --wrap true)
scancel "$cancelled"
touch go
settle COMPLETED state "$notok"
settle 'PENDING DependencyNeverSatisfied' why "$ok"
settle 'PENDING DependencyNeverSatisfied' why "$rescue"
why "$behind"
