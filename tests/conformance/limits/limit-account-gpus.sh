#!/bin/bash
# An account's GPUs count those of the accounts below it. A job that waits for them holds up no other.
. "${0%/*}/lib.sh"

manage add account faculty GrpTRES=gres/gpu=3
account optics parent=faculty
account acoustics parent=faculty
account outside
runs -A optics -G 2
blocked AssocGrpGRES -A acoustics -G 2
second=$job
runs -A outside --gres=gpu:4
runs -A acoustics -G 1
blocked AssocGrpGRES -A optics -G 4
touch go
settle RUNNING state "$second"
why "$job"
manage modify account faculty set GrpTRES=gres/gpu=-1
settle RUNNING state "$job"
