#!/bin/bash
# A QOS's limit replaces the same limit of the association, even when it is looser.
. "${0%/*}/lib.sh"

account tight MaxJobs=1 GrpTRES=gres/gpu=1
qos roomy tight MaxJobsPU=2 GrpTRES=gres/gpu=8
runs -A tight -q roomy -G 1
runs -A tight -q roomy -G 1
blocked QOSMaxJobsPerUserLimit -A tight -q roomy -G 1
blocked AssocMaxJobsLimit -A tight
