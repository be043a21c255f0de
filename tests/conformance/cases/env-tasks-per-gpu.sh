#!/bin/bash
# Variables for the CPU, GPU and memory options, in the script and in a step.
. "$CONFORMANCE_LIB"

cat >job.sh <<'END'
#!/bin/bash
#SBATCH -N 1 --ntasks-per-gpu=2 --gpus=2 --mem-per-cpu=2G --ntasks-per-core=1 -m cyclic
vars SLURM_{NTASKS_PER_GPU,NTASKS_PER_CORE,GPUS,MEM_PER_CPU,MEM_PER_NODE,DISTRIBUTION,CPUS_ON_NODE} ENVIRONMENT
[[ $SLURM_JOB_USER == "$(id -un)" && $SLURM_JOB_UID == "$(id -u)" && $SLURM_JOB_GID == "$(id -g)" ]] && echo 'user and group'
[[ $SLURM_TASK_PID == "$$" ]] && echo 'task pid'
[[ $SLURM_SUBMIT_HOST && -d $TMPDIR ]] && echo 'submit host and TMPDIR'
srun vars SLURM_{PROCID,NTASKS} CUDA_VISIBLE_DEVICES | sort
END
batch job.sh
