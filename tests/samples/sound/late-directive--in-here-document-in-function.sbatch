#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:30:00

set -euo pipefail
submit() {
	sbatch --parsable <<-END
	#!/bin/bash
#SBATCH --gpus=1 -c 8 -t 60
	srun python evaluate.py --fold $1
	END
}
for fold in 0 1 2; do submit "$fold"; done
