#!/bin/bash
# A pilot: it lends a Slurm allocation to a Gridstage grid, as one worker a node.
#
#   gridstage token --grid grid --site cluster > ~/cluster.token
#   chmod 600 ~/cluster.token
#   sbatch pilot.sbatch ~/cluster.token
#
# The nodes must be able to dial the grid's address, and need gridstage on PATH.
# Only jobs with a --walltime that fits are sent to a pilot.
#
#SBATCH --job-name=gridstage-pilot
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
set -euo pipefail

token=${1:?usage: sbatch pilot.sbatch TOKEN-FILE}

# The worker must be gone before Slurm signals the jobs, which would then count as
# failed. squeue prints the time left as [days-][hours:]minutes:seconds.
margin=120
left=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %L)
lifetime=0
if [[ $left == *:* ]]; then
	seconds=$(awk -F '[-:]' '{
		s = $NF + 60 * $(NF - 1)
		if (NF > 2) s += 3600 * $(NF - 2)
		if (NF > 3) s += 86400 * $1
		print s
	}' <<<"$left")
	lifetime=$((seconds > margin ? seconds - margin : 1))
fi

exec srun --cpus-per-task "$SLURM_CPUS_PER_TASK" gridstage worker \
	--join "@$token" \
	--slots "$SLURM_CPUS_PER_TASK" \
	--work-dir "${TMPDIR:-/tmp}" \
	--lifetime "$lifetime" \
	--idle-exit 10m
