#!/bin/bash
# The script is copied at submission, and scontrol writes the copy back.
. "$CONFORMANCE_LIB"

printf '%s\n' '#!/bin/sh' '#SBATCH -J copied' 'echo original' >job.sh
id=$(submit -H -o log job.sh)
echo 'echo edited' >>job.sh
scontrol write batch_script "$id" -
scontrol write batch_script "$id" saved.sh | mask
scontrol write batch_script "$id" | mask
cmp saved.sh "slurm-$id.sh" && tail -n 1 saved.sh | mask
rm job.sh
scontrol release "$id"
finish "$id"
cat log
