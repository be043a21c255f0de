
#!/bin/bash
#SBATCH --job-name=pose
#SBATCH --gpus=1
#SBATCH -c 8
#SBATCH -t 120

set -euo pipefail
source .venv/bin/activate
srun python pose.py
