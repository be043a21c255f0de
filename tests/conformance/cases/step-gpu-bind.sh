#!/bin/bash
# --gpu-bind chooses the GPUs that each task sees.
. "$CONFORMANCE_LIB"

cat >inside.sh <<'END'
for kind in single:1 single:2 per_task:1 map_gpu:3,2,1,0 map_gpu:1,2 'map_gpu:0*3,2' mask_gpu:0x3,0xc; do
  echo "$kind -> $(srun -l --gpu-bind="$kind" printenv CUDA_VISIBLE_DEVICES | sort | cut -d' ' -f2 | xargs)"
done
END
salloc -N 1 -n 4 --gres=gpu:4 bash inside.sh
