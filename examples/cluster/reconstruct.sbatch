#!/bin/bash
# sbatch reconstruct.sbatch FRAMES OUT
# One rank for each GPU. If the time runs out, submit it again: it goes on from its checkpoint.
#SBATCH --job-name=plenor
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=02:00:00
#SBATCH --signal=TERM@60
set -euo pipefail

srun --mpi=pmix --kill-on-bad-exit \
  plenor cpi.reconstruct "$1" --z-a 0 --z-b 400 --z 0:400:101 -o "$2" \
  --device gpu --checkpoint "$2.checkpoint" --timing
