#!/bin/bash
# scontrol update changes what a waiting job asks for.
. "$CONFORMANCE_LIB"

id=$(submit -H -t 60 --mem=1G --wrap true)
change() { scontrol update JobId="$id" "$1"; echo "$1 -> exit $?, $(field "$id" "${2:-${1%%=*}}")"; }
change JobName=renamed
change Name=again JobName
change Comment=note
change TimeLimit=30
change timelimit=0:20:00 TimeLimit
change TimeMin=5
change Partition=debug
change Features=nvidia
change Features=
change ExcNodeList=gpu001
change ExcNodeList=
change ReqNodeList=gpu002
change MinMemoryNode=4096
change MinCPUsNode=2
change NumTasks=4
change CPUsPerTask=2 CPUs/Task
change Requeue=0
change Deadline=2037-01-02T03:04:05
change StdOut="$PWD/moved.log" | mask
