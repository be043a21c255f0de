#!/bin/bash
#SBATCH --job-name=sft
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=12:00:00

set -euo pipefail
source .venv/bin/activate
export PORT=$((20000 + SLURM_JOB_ID % 10000))
srun bash -c 'accelerate launch --multi_gpu --num_machines 2 --num_processes 8 --machine_rank $SLURM_NODEID \
    --main_process_ip $(hostname) --main_process_port $PORT sft.py'
