#!/bin/bash
# Several nodes drain at once, a reason is required, and jobs go around a drained node.
. "$CONFORMANCE_LIB"

says 'You must specify a reason' scontrol update NodeName=gpu001 State=DRAIN
says 'Invalid node name' scontrol update NodeName=nosuch State=DRAIN Reason=test
try scontrol update nodename=gpu001,amd001 state=drain reason=firmware
sinfo -h -p gpu,amd -o '%R %t %N %C' | sort
sinfo -hs -p gpu -o %F
sinfo -h -t drain -o %N
sinfo -R | cut -c1-21,52-
scontrol show node gpu001 | pick State Reason
srun printenv SLURMD_NODENAME
try scontrol update NodeName=gpu001,amd001 State=UNDRAIN
settle idle sinfo -h -o %T
