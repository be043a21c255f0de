# shellcheck shell=bash
# For cases about accounts. Each names its own, since the lab remembers those of the others.
. "$CONFORMANCE_LIB"

me=$(id -un)
manage() { sacctmgr -i "$@" >/dev/null; }
# account NAME SETTING...: with us in it.
account() { manage add account "$@" && manage add user "$me" account="$1"; }
# qos NAME ACCOUNT SETTING...: for our jobs in that account.
qos() { manage add qos "$1" "${@:3}" && manage modify user "$me" where account="$2" set "qos+=$1"; }
# blocked REASON OPTION...: submits a job that must wait for that. Leaves the id in $job.
blocked() { job=$(submit "${@:2}" --wrap 'gate last') && settle "PENDING $1" why "$job"; }
# runs OPTION...: the same for one that must start, and lasts until the file go exists.
runs() { job=$(submit "$@" --wrap gate) && settle RUNNING state "$job"; }
refused() { says 'Job violates accounting/QOS policy' sbatch "$@" --wrap true; }
