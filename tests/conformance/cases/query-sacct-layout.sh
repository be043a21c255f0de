#!/bin/bash
# Delimiters, units, --brief and column widths of sacct.
. "$CONFORMANCE_LIB"

id=$(submit -J a_long_job_name -p cpu --mem=1536M --wrap true)
acct "$id" State >/dev/null
show() { sacct -X -j "$id" "$@"; }
show -p -o JobName,State
show -P --delimiter=', ' -o JobName,State,ExitCode
show -n --parsable --delimiter='^|^' -o JobName,State
show -P --brief | mask_id
for unit in K M G; do show -nP --units=$unit -o ReqMem,AllocTRES; done
show -nP --noconvert -o ReqMem
show -o JobName%6,State%-12,Partition%3,ReqMem,NodeList,Timelimit
show -nP -o jobname -o state
SACCT_FORMAT=JobName,NNodes show -P
show -o JobIDRaw,User,Account,Submit,Elapsed,TotalCPU,CPUTime,MaxRSS,NTasks,AllocTRES | head -n 2
