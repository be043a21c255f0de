#!/bin/bash
#SBATCH -c2 -t5 --gres=gpu:1
source env.sh
SAY() { echo "$@"; }
SAY = start
BANNER ===== training
echo = "$1"
[ "$1" = quick ] && export STEPS=10 NOTE="a = b"
(( STEPS = STEPS * 2 ))
CUDA_LAUNCH_BLOCKING= python train.py
cat >settings.toml <<END
LR = 0.001
END
