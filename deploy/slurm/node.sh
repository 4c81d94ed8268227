#!/usr/bin/env bash
# Adds a node to a service of many servers for the length of an allocation. See docs/slurm.md.
#
#   sbatch --gpus=4 --time=8:00:00 node.sh --store-file FILE --data-dir DIR [SERVER'S FLAG..]
#
#SBATCH --job-name=orrery
#SBATCH --nodes=1
#SBATCH --signal=B:TERM@90
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Ten seconds less than the warning above.
checkpoint_time=80s
program=${ORRERY_SERVER_PROGRAM:-orrery-server}
flags=("$@")

refuse() {
  echo "node.sh: $1" >&2
  exit 2
}

# Prints the value that the server will take for a flag.
value_of() {
  local word previous='' value=''
  for word in "${flags[@]}"; do
    [[ $previous != "$1" ]] || value=$word
    [[ $word != "$1"=* ]] || value=${word#*=}
    previous=$word
  done
  echo "$value"
}

[[ -n ${SLURM_JOB_ID:-} && -n ${SLURMD_NODENAME:-} ]] || refuse "start this with sbatch"
((${SLURM_JOB_NUM_NODES:-1} == 1)) ||
  refuse "all but one of $SLURM_JOB_NUM_NODES nodes would idle; ask for --array=1-$SLURM_JOB_NUM_NODES instead"
command -v "$program" >/dev/null ||
  refuse "$program is not on this node; add it to PATH, or set ORRERY_SERVER_PROGRAM to its path"
[[ -n $(value_of --store-file)$(value_of --store)${ORRERY_STORE:-} ]] ||
  refuse "no job would reach this node; give --store-file with the service's PostgreSQL URL"
data_dir=$(value_of --data-dir)
[[ -n $data_dir ]] || refuse "give --data-dir with the service's shared folder"
# Joining never founds a store, which would leave the allocation idle.
[[ -r $data_dir/store-id ]] ||
  refuse "cannot read $data_dir/store-id; mount the service's --data-dir here, and submit as its user"

# Slurm hides other GPUs only from a job that has some of its own, unless cgroups confine devices.
if [[ -z ${SLURM_JOB_GPUS:-} && ! $(value_of --devices) =~ ^(cpu|none)$ ]]; then
  refuse "this allocation has no GPU; give sbatch --gpus=1, or give this script --devices=cpu"
fi
export POCL_MAX_PTHREAD_COUNT=${POCL_MAX_PTHREAD_COUNT:-$SLURM_CPUS_ON_NODE}

# Jobs come through the store, so no port is needed. On loopback, each of the node's users would be
# an administrator of the whole service. Not under TMPDIR, which can be too long for a socket.
private=$(mktemp -d /tmp/orrery-slurm.XXXXXX)
trap 'rm -rf "$private"' EXIT

server=
trap '[[ -n $server ]] || exit 0; kill -TERM "$server" 2>/dev/null || true' TERM INT HUP
"$program" --listen="unix:$private/api" --metrics-listen= --devices=gpu \
  --server-name="$SLURMD_NODENAME-$SLURM_JOB_ID" --shutdown-timeout=$checkpoint_time "${flags[@]}" &
server=$!

# A signal ends a wait early, and Slurm kills whatever outlives this script.
while kill -0 "$server" 2>/dev/null; do wait "$server" || true; done
wait "$server"
