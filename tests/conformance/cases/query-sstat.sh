#!/bin/bash
# sstat lists the running steps of a job.
. "$CONFORMANCE_LIB"

cat >job.sh <<'END'
#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2
srun --overlap sh -c 'touch first.$SLURM_PROCID; gate' &
gate first.0; gate first.3
srun --overlap -N 1 -n 1 -w gpu002 sh -c 'touch second; gate'
END
id=$(submit job.sh)
await test -e second
sstat -aP -j "$id" -o JobID,NTasks,Nodelist | mask_id | sort
sstat -np -j "$id.batch" --format=jobid,ntasks | mask_id
sstat -nP -j "$id.0,$id.1" --fields=JobID | mask_id
sstat -j "$id.1" -o NTasks,Nodelist%10
sstat -j "$id.1" -o JobID,MaxRSS,AveCPU,AveRSS,MaxVMSize | head -n 2
says 'Invalid field requested' sstat -j "$id" -o Colour
