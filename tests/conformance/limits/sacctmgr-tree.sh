#!/bin/bash
# Adding, changing, showing and deleting, and what an association takes from above.
. "${0%/*}/lib.sh"

try sacctmgr -i add account science Description='Natural Sciences' Organization=Uni Fairshare=3 >/dev/null
manage add account physics,Chem parent=science GrpTRES=gres/gpu=4,cpu=8 MaxJobs=3 MaxWall=1:00:00
manage add user daemon,bin account=physics,chem DefaultAccount=chem Fairshare=2 AdminLevel=operator
manage add user sys account=chem partition=debug MaxSubmit=4
manage add qos fast Priority=10 MaxTRESPU=gres/gpu=2,mem=4G Flags=DenyOnLimit,NoDecay GrpTRESMins=billing=1000 \
  GraceTime=60 Preempt=normal PreemptMode=requeue UsageFactor=2
manage add qos slow
manage modify user sys set qos+=fast
manage modify user where name=daemon account=chem set qos=fast,slow DefaultQOS=slow
manage modify account science set qos+=slow
manage modify account physics set MaxJobs=-1 GrpTRES=cpu=-1 GrpTRESMins=billing=600
sacctmgr -P show assoc account=science,physics,chem
sacctmgr show account science,physics,chem
sacctmgr -P show user daemon,sys withassoc | sort
sacctmgr -nP show assoc user=bin format=account,maxjobs,maxwall woplimits | sort
sacctmgr -P show qos fast format=Name,Priority,GraceTime,Preempt,PreemptMode,Flags,UsageFactor,GrpTRESMins,MaxTRESPU
sshare -aP -A chem -o Account,User,RawShares,RawUsage

for change in 'add account physics' 'add account x parent=nope' 'add account x bogus=1' 'add user bin account=nope' \
  'add user bin account=chem' 'modify user bin set qos+=nope' 'modify user bin set DefaultAccount=science' \
  'modify qos nope set priority=1' 'modify qos slow set GrpTRES=foo=1' 'modify qos slow set MaxJobsPU=x' \
  'delete account root' 'delete qos slow' 'delete user' 'delete user games'; do
  # shellcheck disable=SC2086
  manage $change 2>/dev/null
  echo "$change: exit $?"
done
try sacctmgr -i modify qos slow set priority=1
try sacctmgr -i delete qos fast
try sacctmgr -i delete user bin
sacctmgr -nP show assoc account=physics format=account,user
