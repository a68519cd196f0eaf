#!/usr/bin/env bash
#SBATCH --job-name=syclcache-staged
#
# Usage: sbatch --nodes=N [SBATCH_OPTION...] staged-job.sbatch SOURCE COMMAND [ARGUMENT...]
#
# Runs COMMAND with srun, on a copy of a cache in each node's own storage, so that the ranks never
# ask the shared file system for device code. SOURCE is a pack, or a cache's root. A root gains
# what the first node has built. NODE_TMP names the nodes' own folder, if that is not /tmp.
# If staging fails, the job still runs, and compiles.

set -uo pipefail

if (($# < 2)) || [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "staged-job: submit this with sbatch, and give a pack or a cache, then a command." >&2
  exit 2
fi
source=$1
shift

on_each_node() {
  srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 "$@"
}

# Nobody can guess the name, and mkdir fails if it is taken all the same.
stage=$(mktemp --dry-run "${NODE_TMP:-/tmp}/syclcache-$SLURM_JOB_ID-XXXXXXXXXX")
if ! on_each_node mkdir -m 700 "$stage"; then
  echo "staged-job: running without a cache. Set NODE_TMP to a folder that every node has." >&2
  exec srun "$@"
fi
trap 'on_each_node rm -rf "$stage"' EXIT

stage_cache() {
  local pack=$source
  if [[ ! -f $source ]]; then
    pack=$stage/exported.tar.zst
    # Status 1 means that some entries were left out, and the others are still worth having.
    syclcache export --dir "$source" "$pack" || (($? == 1)) || return
  fi
  # The job's own mode, such as read-only, is not for filling its copy.
  sbcast "$pack" "$stage/pack.tar.zst" &&
    SYCLCACHE_MODE=on on_each_node syclcache import --dir "$stage/cache" "$stage/pack.tar.zst" >/dev/null
}
stage_cache >&2 || echo "staged-job: $source was not staged in full; the job goes on." >&2

# Stores behind the node's own would be on the shared file system.
SYCLCACHE_READONLY_DIRS='' srun syclcache run --dir "$stage/cache" -- "$@"
status=$?

# This script runs on the first node. Equal nodes have built the same.
if [[ ! -f $source ]]; then
  syclcache export --dir "$stage/cache" - | syclcache import --dir "$source" - >&2 ||
    echo "staged-job: new entries were not all copied to $source." >&2
fi
exit "$status"
