package worker_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// slurmStandIns runs the script in $0 as job 7. Like Slurm's, its squeue lists every
// task of an array when it is asked for the array's id.
const slurmStandIns = `
squeue() {
	if [[ -n ${SLURM_ARRAY_JOB_ID:-} && $3 == 7 ]]; then echo 12:00:00; fi
	echo "$LEFT"
}
exec() { echo "$@"; }
SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=1
. "$0"`

func TestAPilotsLifetimeFitsItsAllocation(t *testing.T) {
	t.Parallel()
	script := filepath.Join(gridtest.Root(), "examples/slurm/pilot.sbatch")
	for _, c := range []struct{ env, want string }{
		{"LEFT=1-02:03:04", "--lifetime 93664 "},
		{"LEFT=08:09:08", "--lifetime 29228 "},
		{"LEFT=1:40", "--lifetime 90 "},
		{"LEFT=0:00", "--lifetime 1 "},
		{"LEFT=UNLIMITED", "--lifetime 0 "},
		{"LEFT=1:00:00 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=3", "--lifetime 3480 "},
		{"LEFT=INVALID", `no time left, but "INVALID"`},
	} {
		pilot := exec.CommandContext(t.Context(), "bash", "-c", slurmStandIns, script, "token")
		pilot.Env = append(pilot.Environ(), strings.Fields(c.env)...)
		out, _ := pilot.CombinedOutput()
		if !strings.Contains(string(out), c.want) {
			t.Errorf("with %s the pilot gives %s", c.env, out)
		}
	}
}
