#!/bin/bash
#SBATCH --job-name=hello
#SBATCH --mem=100M
#SBATCH --time=1

echo "Job $SLURM_JOB_ID runs on $(hostname)."
