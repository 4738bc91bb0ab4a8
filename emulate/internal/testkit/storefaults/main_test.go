package storefaults

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

var first = flag.Bool("first", false, "test the first release in place of today's code")

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == serverArgument {
		serveNATS(os.Args[2])
	}
	// These tests mostly wait, so they need not take turns at the processors.
	_ = flag.Set("test.parallel", "16")
	gridtest.Main(m, builtin.Registry())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A grid is a shell, and the `up` that runs in it.
type grid struct {
	*testing.T
	*release.Shell
	program release.Program
	flags   []string
	up      *release.Process
}

// newGrid does not start it yet.
func newGrid(t *testing.T, flags ...string) *grid {
	g := &grid{T: t, Shell: release.NewShell(t), program: release.Today, flags: flags}
	if *first {
		g.program = release.First.Program(t)
	}
	g.Write("s.yaml", "{platform: {sites: [{name: emulated, nodes: 1}]}}")
	return g
}

// restart starts the grid, after killing it if it runs.
func (g *grid) restart() {
	g.Helper()
	if g.up != nil {
		g.up.Kill()
	}
	g.up = g.Up(g.program, append([]string{"s.yaml"}, g.flags...)...)
}

// hangs is when a command that should answer at once is taken to hang, on however slow a machine.
const hangs = 3 * time.Minute

// try runs a command that must answer, and returns all that it prints.
func (g *grid) try(args ...string) (output string, succeeded bool) {
	g.Helper()
	ctx, cancel := context.WithTimeout(g.Context(), hangs)
	defer cancel()
	cmd := exec.CommandContext(ctx, string(g.program), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = g.Dir, append(os.Environ(), "GRIDSTAGE_GRID=grid"), hangs/2
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		g.Fatalf("gridstage %s hangs, having printed:\n%s", args[0], out)
	}
	return strings.TrimSpace(string(out)), err == nil
}

func (g *grid) run(args ...string) string {
	g.Helper()
	out, succeeded := g.try(args...)
	if !succeeded {
		g.Fatalf("gridstage %s has failed:\n%s", args[0], out)
	}
	return out
}

// fails runs a command that must fail, and say each of these.
func (g *grid) fails(args []string, says ...string) {
	g.Helper()
	out, succeeded := g.try(args...)
	if succeeded {
		g.Fatalf("gridstage %s has succeeded:\n%s", args[0], out)
	}
	g.mustSay(out, says...)
}

func (g *grid) mustSay(text string, parts ...string) {
	g.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// until looks a few times a second, and less often in a long wait, since most conditions take a command.
func (g *grid) until(what string, holds func() bool) {
	g.Helper()
	began := time.Now()
	gridtest.Eventually(g.T, what, func() bool {
		if g.up != nil && g.up.Exited() {
			g.Fatalf("up has exited before %s", what)
		}
		if holds() {
			return true
		}
		time.Sleep(min(max(time.Since(began)/8, 200*time.Millisecond), time.Second))
		return false
	})
}

func (g *grid) worker(slots int) *release.Process {
	g.Helper()
	if g.Read("lab.token") == "" {
		g.Write("lab.token", g.run("token", "--site", "lab"))
	}
	return g.Worker(g.program, "@lab.token", "--slots", fmt.Sprint(slots))
}

type status struct {
	Grid, Paused    string
	Queued, Running int
	Lost            []string
}

func (g *grid) status() (s status) {
	g.Helper()
	must(g.T, json.Unmarshal([]byte(g.run("status", "--json")), &s))
	return s
}

type job struct{ ID, State, Reason string }

const succeeded, failed, killed = "COMPLETED_SUCCESSFULLY", "COMPLETED_FAILED", "COMPLETED_KILLED"

func (g *grid) jobs(names ...string) (jobs []job) {
	g.Helper()
	must(g.T, json.Unmarshal([]byte(g.run(append([]string{"jobs", "--json"}, names...)...)), &jobs))
	return jobs
}

// expect waits until a job has ended, which must be in that state.
func (g *grid) expect(id, state string) (j job) {
	g.Helper()
	g.until("job "+id+" has ended", func() bool {
		j = g.jobs(id)[0]
		return strings.HasPrefix(j.State, "COMPLETED")
	})
	if j.State != state {
		g.Fatalf("job %s is %s (%s), want %s", id, j.State, j.Reason, state)
	}
	return j
}

func (g *grid) untilIdle() {
	g.Helper()
	g.until("all jobs have ended", func() bool {
		s := g.status()
		return s.Queued+s.Running == 0
	})
}

// submitOutput submits a job that writes an output of random bytes once the file
// named after it is there. It leaves a copy in the shell's folder.
func (g *grid) submitOutput(name string, size int) (id string) {
	g.Helper()
	script := fmt.Sprintf(`touch $T/%s.began; until [ ! -d $T -o -e $T/%[1]s.go ]; do sleep 0.1; done
		head -c %d /dev/urandom | tee %[1]s > $T/%[1]s.want`, name, size)
	return g.run("submit", "--output", name, "--", "sh", "-c", script)
}

func (g *grid) untilBegun(name string) {
	g.Helper()
	g.until(name+" has begun", func() bool {
		_, err := os.Stat(g.Path(name + ".began"))
		return err == nil
	})
}

func (g *grid) proceed(name string) { g.Write(name+".go", "") }

// mustReturn waits for a job of submitOutput, and checks its output.
func (g *grid) mustReturn(id, name string) {
	g.Helper()
	g.expect(id, succeeded)
	g.run("fetch", "--force", id)
	if got, want := g.Read(name), g.Read(name+".want"); got != want || want == "" {
		g.Fatalf("the %d bytes of %s are not the %d that were written", len(got), name, len(want))
	}
}

// A batch has jobs that each put their own line around a shared input, so that no
// two chunks of the outputs are alike.
type batch struct {
	*grid
	size  int
	input string
}

func (g *grid) newBatch(size, inputSize int) *batch {
	input := make([]byte, inputSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input) // it never fails
	g.Write("input", string(input))
	var lines strings.Builder
	for line := 1; line <= size; line++ {
		fmt.Fprintln(&lines, line)
	}
	g.Write("lines", lines.String())
	return &batch{grid: g, size: size, input: string(input)}
}

func (b *batch) submit() {
	b.Helper()
	b.run("submit", "--each", "lines", "--name", "batch", "--input", "input", "--output", "out-{}", "--",
		"sh", "-c", `{ seq {}; cat input; echo {}; } > out-{}; echo {} >> $T/ran`)
}

// runs counts the commands that have run.
func (b *batch) runs() int { return strings.Count(b.Read("ran"), "\n") }

// mustReturnAll waits for the batch, and checks that each job has one result and every byte is right.
func (b *batch) mustReturnAll() {
	b.Helper()
	b.untilIdle()
	jobs := b.jobs("batch")
	if len(jobs) != b.size {
		b.Fatalf("the batch has %d jobs, want %d", len(jobs), b.size)
	}
	for _, j := range jobs {
		if j.State != succeeded {
			b.Fatalf("job %s is %s: %s", j.ID, j.State, j.Reason)
		}
	}
	b.Shell.Run(b.program, "fetch", "--force", "--out", "fetched", "batch")
	var head strings.Builder
	for line := 1; line <= b.size; line++ {
		fmt.Fprintln(&head, line)
		if b.Read("fetched", fmt.Sprint("out-", line)) != head.String()+b.input+fmt.Sprintln(line) {
			b.Errorf("the output of line %d is wrong", line)
		}
	}
}
