#SBATCH --job-name=pose
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=02:00:00

set -euo pipefail
source .venv/bin/activate

srun python pose.py
