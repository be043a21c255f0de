#!/bin/bash
# Numbers of jobs in an account, and for each of its users.
. "${0%/*}/lib.sh"

account each MaxJobs=1 MaxSubmit=3
runs -A each
blocked AssocMaxJobsLimit -A each
second=$job
blocked AssocMaxJobsLimit -A each
refused -A each
scancel "$job"
finish "$job"
refused -A each --array=1-2

account together GrpJobs=1 GrpSubmit=2
runs -A together
blocked AssocGrpJobsLimit -A together
refused -A together
touch go
settle RUNNING state "$second"
settle RUNNING state "$job"
