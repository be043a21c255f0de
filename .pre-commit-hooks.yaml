# Both need stoker on PATH.
- id: stoker-check
  name: stoker check
  description: Find the faults in Slurm job scripts
  entry: stoker check --only-jobs --no-hints
  language: system
  types: [text]
  files: '\.(sh|bash|sbatch|slurm|sl|job|batch|sub)$'
- id: stoker-fix
  name: stoker check --fix
  description: Make the safe repairs in Slurm job scripts, and find the other faults
  entry: stoker check --only-jobs --no-hints --fix
  language: system
  types: [text]
  files: '\.(sh|bash|sbatch|slurm|sl|job|batch|sub)$'
