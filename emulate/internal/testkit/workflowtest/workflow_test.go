// Package workflowtest_test runs other people's workflow tools, unchanged, against the
// stand-in for Slurm. The workflows are those of examples/workflows.
package workflowtest_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestSnakemakeOutlastsANodeFailure(t *testing.T) {
	gridtest.Need(t, "Snakemake 7", "sh", "-c", "snakemake --version | grep '^7'")
	for _, c := range []struct {
		name    string
		options []string
		// jobs counts the different ids in accounting.
		jobs int
	}{
		{"Slurm requeues the job", nil, 2},
		{"Snakemake submits it again", []string{"--retries", "1", "--default-resources", "slurm_extra=--no-requeue"}, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir, out := withSlurm(t, nil, append([]string{example("node-failure")}, c.options...)...)
			var ids, states []string
			for _, line := range regexp.MustCompile(`(?m)^(\d+) +snakejob_square_\d +(\w+)`).FindAllStringSubmatch(out, -1) {
				ids, states = append(ids, line[1]), append(states, line[2])
			}
			slices.Sort(ids)
			slices.Sort(states)
			if !slices.Equal(states, []string{"COMPLETED", "COMPLETED", "NODE_FAIL"}) || len(slices.Compact(ids)) != c.jobs {
				t.Errorf("accounting should have two successes and a lost node, in %d jobs:\n%s", c.jobs, out)
			}
			traces, _ := filepath.Glob(filepath.Join(dir, "slurm", "traces", "*"))
			if len(traces) != 1 {
				t.Fatalf("the traces are %q", traces)
			}
			if out, err := gridtest.Command(t, "replay", traces[0], "--out", filepath.Join(dir, "run")).CombinedOutput(); err != nil {
				t.Errorf("the trace does not replay: %v\n%s", err, out)
			}
		})
	}
}

func TestToil(t *testing.T) {
	testPythonTool(t, "toil", 4, example("squares_toil.py"), "store", "--batchSystem", "slurm", "--statePollingWait", "1", "--defaultDisk", "10M")
}

func TestNipype(t *testing.T) { testPythonTool(t, "nipype", 3, example("squares_nipype.py")) }

// onlyLoopback runs its arguments in a network of their own. Toil looks for the way to the
// internet as it starts, and must not find one.
var onlyLoopback = []string{"unshare", "--user", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}

// testPythonTool expects a workflow to print its sum, and to take that many jobs for it.
func testPythonTool(t *testing.T, module string, jobs int, args ...string) {
	t.Parallel()
	const python = "/usr/bin/python3" // the one for which Debian installs
	installed := "import importlib.util; assert importlib.util.find_spec('" + module + "')"
	probe := append(slices.Clone(onlyLoopback), python, "-c", installed)
	if out, err := exec.CommandContext(t.Context(), probe[0], probe[1:]...).CombinedOutput(); err != nil {
		t.Skipf("this test needs Debian's %s, and a network namespace: %v\n%s", module, err, out)
	}
	script := `"$@" && sacct --allocations --starttime 1970-01-01 --noheader --parsable2 --format State`
	_, out := withSlurm(t, onlyLoopback, append([]string{"sh", "-c", script, "sh", python}, args...)...)
	if want := "\n25\n" + strings.Repeat("COMPLETED\n", jobs); !strings.HasSuffix("\n"+out, want) {
		t.Errorf("the output should end in%s\n%s", want, out)
	}
}

func example(name string) string {
	return filepath.Join(gridtest.Root(), "examples", "workflows", name)
}

// withSlurm runs a command with a stand-in of its own, through another if that is given.
// It returns their folder, and their standard output.
func withSlurm(t *testing.T, through []string, command ...string) (dir, output string) {
	dir = t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	args := slices.Concat(through, []string{example("with-slurm"), "--"}, command)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "TMPDIR="+dir, "NIPYPE_NO_ET=1", "PYTHONDONTWRITEBYTECODE=1")
	// A test that runs out of time ends the tool along with the script, which stops the grid.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "slurm", "up.log"))
		t.Fatalf("%v\n%s%s\nthe grid's log:\n%s", err, &stderr, out, log)
	}
	return dir, string(out)
}
