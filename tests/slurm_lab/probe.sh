#!/bin/bash
# Submits each line of standard input as sbatch's options, one at a time on an idle cluster, and
# prints what became of it. Runs the same under Slurm and under stoker.
cat >job.sh <<'END'
#!/bin/bash
scontrol -d show job "$SLURM_JOB_ID" | grep -oE '\b(Nodes|Mem|GRES|NumNodes|NumCPUs)=[^ ]*' | xargs echo allocation
env | grep -E '^(SLURM|CUDA_VISIBLE|ROCR_VISIBLE)' | sort | sed 's/^/batch /'
# Slurm 22.05 needs to be told; later releases pass it on.
[[ ! $SLURM_CPUS_PER_TASK ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
srun --immediate=5 sh -c 'echo task $SLURM_PROCID $SLURMD_NODENAME $SLURM_LOCALID/$SLURM_NTASKS gpus=$SLURM_STEP_GPUS' | sort -k2n
echo "step exit ${PIPESTATUS[0]}"
END

while read -r -a options; do
  echo "request ${options[*]}"
  id=$(sbatch --parsable -o log -e errors "${options[@]}" job.sh 2>refusal </dev/null)
  status=$?
  if ((status != 0)); then
    echo "refused $status: $(grep 'error: ' refusal | tail -n 1 | sed 's/.*: //')"
    continue
  fi
  SECONDS=0
  while state=$(squeue -h -j "$id" -o '%r'); [[ $state && $state != Partition* ]] && ((SECONDS < 60)); do sleep 0.02; done
  if [[ $state ]]; then
    echo "waits for ever"
    scancel "$id"
  else
    cat log
  fi
done
