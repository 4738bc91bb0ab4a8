#!/bin/bash
# A pilot: it lends a Slurm allocation to a Gridstage grid, as one worker a node.
#
#   gridstage token --grid grid --site cluster > ~/cluster.token
#   chmod 600 ~/cluster.token
#   sbatch pilot.sbatch ~/cluster.token
#
# The nodes must be able to dial the grid's address, and need gridstage on PATH.
# Only jobs with a --walltime that fits are sent to a pilot. Arguments after the token
# go to the workers. `gridstage pilots` submits such pilots by itself, while jobs wait.
#
#SBATCH --job-name=gridstage-pilot
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
set -euo pipefail

token=${1:?usage: sbatch pilot.sbatch TOKEN-FILE [WORKER-FLAG...]}
shift

# One task of an array has the array's own id, under which squeue lists them all.
job=$SLURM_JOB_ID
if [[ -n ${SLURM_ARRAY_JOB_ID:-} ]]; then
	job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
fi

# The worker leaves before the allocation ends: by a tenth of the time left, and at
# most two minutes. squeue prints that time as [days-][hours:]minutes:seconds.
left=$(squeue --noheader --jobs "$job" --format %L)
if [[ $left == UNLIMITED ]]; then
	lifetime=0
elif [[ $left =~ ^(([0-9]+)-)?(([0-9]+):)?([0-9]+):([0-9]+)$ ]]; then
	days=${BASH_REMATCH[2]:-0} hours=${BASH_REMATCH[4]:-0}
	seconds=$((((10#$days * 24 + 10#$hours) * 60 + 10#${BASH_REMATCH[5]}) * 60 + 10#${BASH_REMATCH[6]}))
	margin=$((seconds < 1200 ? seconds / 10 : 120))
	lifetime=$((seconds > 0 ? seconds - margin : 1))
else
	echo "pilot.sbatch: squeue gives job $job no time left, but \"$left\"" >&2
	exit 1
fi

# Not every cluster has a cgroup from which the worker could learn its memory.
cores=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}
mebibytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cores))}
if ((mebibytes > 0)); then
	set -- --memory "${mebibytes}MiB" "$@"
fi

exec srun --cpus-per-task "$cores" "${GRIDSTAGE_BIN:-gridstage}" worker \
	--join "@$token" \
	--slots "$cores" \
	--work-dir "${TMPDIR:-/tmp}" \
	--lifetime "$lifetime" \
	--idle-exit 10m \
	"$@"
