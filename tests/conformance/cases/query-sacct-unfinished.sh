#!/bin/bash
# What sacct shows of a running job and of one that waits.
. "$CONFORMANCE_LIB"

running=$(submit -J running -p cpu -c 32 -t 10 --wrap "srun -J step sh -c 'touch ready; gate'")
await test -e ready
waiting=$(submit -J waiting -p cpu -t 20 --wrap true)
rows() { sacct -nP -j "$1" -o JobID,JobName,State,ExitCode,NodeList,End | mask_id; }
settle $'ID|running|RUNNING|0:0|cpu001|Unknown\nID.batch|batch|RUNNING|0:0|cpu001|Unknown\nID.0|step|RUNNING|0:0|cpu001|Unknown' rows "$running"
settle 'ID|waiting|PENDING|0:0|None assigned|Unknown' rows "$waiting"
sacct -nPX -j "$waiting" -o Start,Elapsed,AllocTRES,ReqTRES,Timelimit
sacct -nPX -j "$running,$waiting" -s R -o JobName
