#!/bin/bash
# A step has a time limit of its own, which squeue and scontrol show.
. "$CONFORMANCE_LIB"

id=$(submit -p cpu -n 2 -t 60 --wrap "srun -J limited -t 5 sh -c 'touch ready; gate'")
await test -e ready
squeue -h --steps="$id.0" -o '%i|%j|%l|%P|%N|%A' | mask_id
squeue -h --steps="$id.0" -O StepName:10,NumTasks:4,TimeLimit:8,Nodes:8
scontrol show step "$id.0" | pick State Partition NodeList Nodes CPUs Tasks Name TimeLimit
try scontrol update StepId="$id.0" TimeLimit=3
scontrol show step "$id.0" | pick TimeLimit
squeue -s -j "$id" | head -n 1
