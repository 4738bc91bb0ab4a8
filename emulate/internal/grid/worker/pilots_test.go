package worker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// newCluster returns a lab whose commands find the stand-ins for Slurm's.
func newCluster(t *testing.T) *lab {
	l := newLab(t)
	standIns, err := filepath.Abs("testdata/slurm")
	l.must(err)
	l.prefix = []string{"env", "SLURM=" + l.dir, "PATH=" + standIns + ":" + os.Getenv("PATH")}
	return l
}

func (l *lab) keepPilots(workerFlags string) *daemon {
	l.Helper()
	return l.start("keeping up to 2 pilots", "pilots", "--join", "@lab.token", "--max", "2", "--interval", "0.1s", "--idle-exit", "2s",
		"--worker-flags", workerFlags, "--", "--time=10")
}

func (l *lab) awaitNoPilot() {
	l.Helper()
	gridtest.Eventually(l, "no pilot is left", func() bool {
		left, _ := filepath.Glob(filepath.Join(l.dir, "*.job"))
		return len(left) == 0
	})
}

func TestPilotsComeAndGoWithTheJobs(t *testing.T) {
	t.Parallel()
	l := newCluster(t)
	l.write("broken", "")
	keeper := l.keepPilots("--min-free 0")
	l.write("items", "a\nb\nc\nd\ne\nf\ng\nh\n")
	l.run("submit", "--each", "items", "--name", "study", "--walltime", "5m", "--memory", "400MB", "--", "echo")
	l.awaitLine(keeper, "the controller is down; trying again in 200ms")
	l.awaitLine(keeper, "the controller is down; trying again in 800ms")
	l.must(os.Remove(filepath.Join(l.dir, "broken")))
	l.run("jobs", "--wait", "study")
	l.awaitNoPilot()
	if got := l.read("submitted"); strings.Count(got, " --time=10 ") != 2 || strings.Contains(got, strings.TrimSpace(l.read("lab.token"))) {
		t.Errorf("sbatch got\n%s", got)
	}
}

func TestPilotsAreFoundAgainAndWithdrawn(t *testing.T) {
	t.Parallel()
	l := newCluster(t)
	l.write("full", "")
	id := l.run("submit", "--nodes", "5", "--walltime", "1m", "--", "true")
	first := l.keepPilots("")
	l.awaitLine(first, "pilot 2 waits in Slurm: Resources")
	if out, err := l.command("pilots", "--join", "@lab.token", "--max", "1").CombinedOutput(); !strings.Contains(string(out), "another gridstage pilots") {
		t.Errorf("a second keeper gives %v: %s", err, out)
	}
	l.must(first.Process.Kill())
	<-first.exited
	l.awaitLine(l.keepPilots(""), "found pilot 2")
	l.run("cancel", id)
	l.awaitNoPilot()
	if got := l.read("submitted"); strings.Count(got, "\n") != 2 {
		t.Errorf("sbatch got\n%s", got)
	}
}

func TestPilotsThatDieArePutOff(t *testing.T) {
	t.Parallel()
	l := newCluster(t)
	id := l.run("submit", "--walltime", "1m", "--", "true")
	keeper := l.keepPilots("--no-such-flag")
	l.awaitLine(keeper, "it ran nothing, so the next waits for 800ms")
	l.run("cancel", id)
	l.awaitNoPilot()
}

func TestNoPilotIsKeptForJobsThatNoneCouldTake(t *testing.T) {
	t.Parallel()
	const note = "with no --walltime or with 9m or more"
	// With no option, it is the first pilot that shows the partition's limit.
	for submitted, options := range [][]string{{"--time=10"}, nil} {
		l := newCluster(t)
		l.write("full", "")
		l.run("submit", "--", "true")
		l.run("submit", "--walltime", "1h", "--", "true")
		keeper := l.start(note, append([]string{"pilots", "--join", "@lab.token", "--max", "1", "--interval", "0.1s", "--"}, options...)...)
		l.awaitNoPilot()
		l.run("submit", "--nodes", "3", "--walltime", "1m", "--", "true")
		l.awaitLine(keeper, "since jobs wait for 3 slots")
		if got := l.read(keeper.log); strings.Count(got, "submitted pilot") != submitted+1 || strings.Count(got, note) != 1 {
			t.Errorf("with %q it said\n%s", options, got)
		}
	}
}
