#!/bin/bash
#SBATCH --job-name=evaluate
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:30:00

set -euo pipefail
name=$1
sbatch <<END
#!/bin/bash
#SBATCH --gpus=1 -c 8 -t 60
#SBATCH --output=$HOME/$name-$(date +%F).log
srun python evaluate.py --model $name
END
