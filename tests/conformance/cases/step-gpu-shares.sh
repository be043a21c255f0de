#!/bin/bash
# Concurrent steps take different GPUs from the job's, and cannot take more than it has.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
for name in a b; do
  srun --exact -n 1 --gres=gpu:2 --mem=1G sh -c "printenv CUDA_VISIBLE_DEVICES >$name.tmp; mv $name.tmp $name; gate" &
done
gate a; gate b
sort a b
srun --overlap -n 1 vars CUDA_VISIBLE_DEVICES
srun --exact -n 1 --mem=1G --gres=none vars SLURM_STEP_GPUS
touch go
wait
srun -n 1 --gres=gpu:5 true; echo "too many: exit $?"
END
salloc -N 1 -n 3 --gres=gpu:4 --mem=4G bash inside.sh
