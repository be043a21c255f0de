#!/usr/bin/env bash
#SBATCH --job-name=md
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=12
#SBATCH --time=10:00:00
module purge
module load gromacs

#SBATCH --mail-type=END
srun gmx mdrun -deffnm production
