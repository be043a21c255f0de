#!/bin/bash
# A reservation keeps its nodes for those who name it, and others are backfilled in front of one that is to come.
. "$CONFORMANCE_LIB"

me=$(id -un)
reserve() { scontrol create reservation "$@"; }
trap 'scancel --me; for name in class repairs theirs; do await scontrol delete ReservationName=$name; done; exit 0' EXIT
reserve ReservationName=class StartTime=now Duration=30 Users="$me" Nodes=cpu001
reserve ReservationName=repairs StartTime=now+1hour Duration=60 Users="$me" Nodes=amd001 Flags=MAINT,IGNORE_JOBS,DAILY
reserve ReservationName=theirs StartTime=now Duration=30 Users=daemon Nodes=gpu002 CoreCnt=4
scontrol show reservation class | pick Duration Nodes NodeCnt CoreCnt Flags TRES Accounts State
scontrol show reservation repairs | pick Flags State
scontrol show reservation theirs | pick CoreCnt TRES Users
sinfo -T | mask
settle resv sinfo -h -p cpu -o %t

says 'overlaps with another' reserve StartTime=now+10minutes Duration=5 Users="$me" Nodes=cpu001
says 'Duplicate reservation name' reserve ReservationName=class StartTime=now+5hours Duration=5 Users="$me" Nodes=gpu001
says 'Invalid user id' reserve StartTime=now Duration=5 Users=no-such-user Nodes=gpu001
says 'A start time must be given' reserve Duration=5 Users="$me" Nodes=gpu001
says 'Requested reservation is invalid' sbatch --reservation=none --wrap true
says 'Access denied to requested reservation' sbatch --reservation=theirs --wrap true
says 'Requested node configuration is not available' sbatch --reservation=class -p amd --wrap true

outside=$(submit -p cpu -t 5 --wrap true)
settle 'PENDING ReqNodeNotAvail, May be reserved for other job' why "$outside"
batch -p cpu -t 5 --reservation=class --wrap 'vars SLURM_JOB_RESERVATION'
long=$(submit -p amd -t 120 --wrap true)
settle 'PENDING ReqNodeNotAvail, Reserved for maintenance' why "$long"
early=$(submit -p amd -t 5 --reservation=repairs --wrap true)
settle 'PENDING Reservation' why "$early"
says 'Requested reservation is in use' scontrol delete ReservationName=repairs
short=$(submit -p amd -t 5 --wrap gate)
started "$short"
says 'Requested nodes are busy' reserve StartTime=now Duration=5 Users="$me" Nodes=amd001

scontrol update ReservationName=class Duration+=15
scontrol show reservation class | pick Duration
says 'Reservation already started' scontrol update ReservationName=class StartTime=now+1hour
