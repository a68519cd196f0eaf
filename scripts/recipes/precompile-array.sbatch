#!/usr/bin/env bash
#SBATCH --job-name=syclcache-precompile
#SBATCH --ntasks=1
#
# Usage: sbatch --array=1-N [--cpus-per-task=C] precompile-array.sbatch PRECOMPILE_ARGUMENT...
#
# Shares `syclcache precompile` out among the tasks of a job array, on nodes that need no GPU:
#   sbatch --array=1-16 precompile-array.sbatch --dir /shared/cache --target intel_gpu_pvc ./app
# To repeat only some tasks, say how many there were: SHARDS=16 sbatch --array=3,7 ...

set -euo pipefail

if [[ -z ${SLURM_ARRAY_TASK_ID:-} ]] || ((${SLURM_ARRAY_TASK_MIN:-0} < 1)); then
  echo "precompile-array: submit this with --array=1-N." >&2
  exit 2
fi
# With gaps in the array, the highest index need not be the number of parts.
if [[ -z ${SHARDS:-} ]] && ((SLURM_ARRAY_TASK_COUNT != SLURM_ARRAY_TASK_MAX)); then
  echo "precompile-array: the array is not 1-N, so set SHARDS to the number of parts." >&2
  exit 2
fi

exec syclcache precompile --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_MAX}" \
  --jobs "${SLURM_CPUS_PER_TASK:-1}" "$@"
