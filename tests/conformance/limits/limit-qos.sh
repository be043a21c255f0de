#!/bin/bash
# What a QOS allows a user, an account and everybody.
. "${0%/*}/lib.sh"

account rented
for limit in MaxTRESPU=gres/gpu=1:QOSMaxGRESPerUser MaxTRESPA=gres/gpu=1:MaxGRESPerAccount \
  GrpTRES=gres/gpu=1:QOSGrpGRES MaxTRESPU=cpu=1:QOSMaxCpuPerUserLimit MaxTRESPA=cpu=1:MaxCpuPerAccount \
  GrpTRES=mem=1G:QOSGrpMemLimit MaxJobsPU=1:QOSMaxJobsPerUserLimit MaxJobsPA=1:MaxJobsPerAccount \
  GrpJobs=1:QOSGrpJobsLimit; do
  name=rent$((++n))
  echo "${limit%:*}"
  qos "$name" rented "${limit%:*}"
  runs -A rented -q "$name" -G 1
  first=$job
  blocked "${limit#*:}" -A rented -q "$name" -G 1
  scancel "$job" "$first"
done
for limit in MaxSubmitJobsPerUser MaxSubmitJobsPerAccount GrpSubmit; do
  name=rent$((++n))
  manage add qos "$name" $limit=1
  account "$name" QOS="$name"
  submit -H -A "$name" --wrap true >/dev/null
  refused -A "$name"
done
