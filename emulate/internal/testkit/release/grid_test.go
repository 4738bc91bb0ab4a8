package release_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

// held is a script that notes each start, and ends when the file "go" is there or
// the test's folder has gone.
const held = `echo began >> $T/began; while [ -d $T -a ! -e $T/go ]; do sleep 0.05; done; echo held > held.txt`

// An oldGrid is a standing grid that a release has left, with its workers still at work.
type oldGrid struct {
	*release.Shell
	old release.Program
	// data is the input of two jobs, and several chunks long.
	data                          string
	copied, running, queued       string // ids of jobs
	ended                         []string
	user, revoked, spareSite      string // tokens
	endedJobs, classes, tokenList string // what the release printed
}

func TestTheGridOfAReleaseGoesOn(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release.Release) {
		for _, ending := range []string{"down", "killed"} {
			t.Run(ending, func(t *testing.T) {
				t.Parallel()
				g := leaveGrid(t, r.Program(t), ending)
				g.Up(today)
				for _, client := range []release.Program{today, g.old} {
					g.checkPast(t, client)
				}
				g.checkOpenJobs(t)
				g.checkNewWork(t)
				g.checkTraces(t, ending == "down")
				g.Run(g.old, "down")
			})
		}
	})
}

func leaveGrid(t *testing.T, old release.Program, ending string) *oldGrid {
	g := &oldGrid{Shell: release.NewShell(t), old: old}
	data := make([]byte, 2_500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	g.data = string(data)
	g.Write("data", g.data)
	g.Write("tasks", "1\n2\n3\n")
	g.Write("emulated.yaml", "- {id: model, to: meta, runtime: 10ms, nodes: 2}")

	up := g.Up(old, "standing")
	g.user, g.spareSite = g.Run(old, "token"), g.Run(old, "token", "--site", "c")
	for _, site := range []string{"a", "b"} {
		g.Worker(old, g.Run(old, "token", "--site", site), "--env", "FLAVOUR="+site)
	}
	g.revoked = g.Run(old, "token")
	listed := strings.Split(g.Run(old, "token", "--list"), "\n")
	g.Run(old, "token", "--revoke", strings.Fields(listed[len(listed)-1])[0])

	g.copied = g.Run(old, "submit", "--wait", "--input", "data", "--output", "copy", "--", "sh", "-c", "cp data copy; echo copied")
	failed, err := g.Try(old, "submit", "--wait", "--", "sh", "-c", "exit 3")
	if err == nil {
		t.Fatal("a job that fails has succeeded")
	}
	g.ended = []string{g.copied, failed, g.Run(old, "submit", "--wait", "emulated.yaml"), "study", "plain"}
	g.Run(old, g.study("study")...)
	g.Run(old, g.plainBatch()...)

	g.running = g.Run(old, "submit", "--to", "a", "--output", "held.txt", "--", "sh", "-c", held)
	gridtest.Eventually(t, "the held job has begun", func() bool { return g.Read("began") != "" })
	// One of these is queued behind the held job, until the grid moves it.
	g.Run(old, "submit", "--wait", "--each", "tasks", "--name", "moved", "--", "true")
	g.Run(old, "submit", "--wait", "--to", "b", "--retries", "1", "--", "sh", "-c", "test $GRIDSTAGE_ATTEMPT = 2")
	g.queued = g.Run(old, "submit", "--to", "a", "--input", "data", "--output", "late", "--", "cp", "data", "late")

	g.endedJobs = g.Run(old, append([]string{"jobs", "--json"}, g.ended...)...)
	g.classes, g.tokenList = g.Run(old, "classes", "--json"), g.Run(old, "token", "--list")
	if ending == "down" {
		g.Run(old, "down")
		gridtest.Eventually(t, "the grid is down", up.Exited)
	}
	up.Kill()
	return g
}

// study returns a command that submits a batch on which the sites a and b differ.
func (g *oldGrid) study(name string) []string {
	return []string{"submit", "--wait", "--each", "tasks", "--name", name, "--goal", "c1", "--output", "{}.txt", "--", "sh", "-c", "echo {} $FLAVOUR > {}.txt"}
}

func (g *oldGrid) plainBatch() []string {
	return []string{"submit", "--wait", "--each", "tasks", "--name", "plain", "--input", "tasks", "--", "echo", "{}"}
}

// checkPast checks that a client sees all that had ended, through the release's tokens.
func (g *oldGrid) checkPast(t *testing.T, client release.Program) {
	jobs := append([]string{"jobs", "--json", "--grid", g.user}, g.ended...)
	mustKeep(t, "jobs", g.endedJobs, g.Run(client, jobs...))
	mustKeep(t, "classes", g.classes, g.Run(client, "classes", "--json"))
	if got := g.Run(client, "logs", g.copied); got != "copied" {
		t.Errorf("%s: the job printed %q", client, got)
	}
	out := release.NewShell(t)
	g.Run(client, "fetch", g.copied, "--out", out.Dir)
	g.Run(client, "fetch", "study", "--out", out.Dir)
	if out.Read("copy") != g.data || out.Read("class-a/2.txt") != "2 a\n" || out.Read("class-b/3.txt") != "3 b\n" {
		t.Errorf("%s fetches other files than the jobs wrote", client)
	}

	tokens := g.Run(client, "token", "--list")
	for line := range strings.Lines(g.tokenList) {
		if id := strings.Fields(line)[0]; !strings.Contains(tokens, id) {
			t.Errorf("%s does not list the token %s:\n%s", client, id, tokens)
		}
	}
	if _, err := g.Try(client, "status", "--grid", g.revoked); err == nil {
		t.Errorf("%s gets in with a token that was revoked", client)
	}

	// The same batch again is no new work, whichever release describes it.
	g.Run(client, g.plainBatch()...)
	mustKeep(t, "jobs after a batch was submitted again", g.endedJobs, g.Run(client, jobs...))
}

type job struct {
	ID, State, Site string
	Attempts        int
}

func (g *oldGrid) mustBe(t *testing.T, want job) {
	t.Helper()
	if got := decode[[]job](t, g.Run(today, "jobs", "--json", want.ID)); len(got) != 1 || got[0] != want {
		t.Fatalf("the job is %+v, want %+v", got, want)
	}
}

const succeeded = "COMPLETED_SUCCESSFULLY"

// checkOpenJobs checks that the running job is adopted, and the queued one follows it.
func (g *oldGrid) checkOpenJobs(t *testing.T) {
	g.mustBe(t, job{g.running, "RUNNING", "a", 1})
	g.Write("go", "")
	g.Run(g.old, "jobs", "--wait", g.running, g.queued)
	g.mustBe(t, job{g.running, succeeded, "a", 1})
	g.mustBe(t, job{g.queued, succeeded, "a", 1})
	g.Run(today, "fetch", g.running)
	g.Run(today, "fetch", g.queued)
	if g.Read("began") != "began\n" || g.Read("held.txt") != "held\n" || g.Read("late") != g.data {
		t.Errorf("the held job said %q and wrote %q, or the queued one lost its input", g.Read("began"), g.Read("held.txt"))
	}
}

// checkNewWork gives jobs from clients of both releases to workers of both.
func (g *oldGrid) checkNewWork(t *testing.T) {
	gridtest.Eventually(t, "both workers are back", func() bool {
		type worker struct{ Unavailable string }
		workers := decode[struct{ Workers []worker }](t, g.Run(g.old, "status", "--json")).Workers
		return slices.Equal(workers, []worker{{}, {}})
	})
	g.Run(g.old, g.study("again")...)
	g.Run(today, "fetch", "again", "--out", "again")
	if g.Read("again/class-a/1.txt") != "1 a\n" || g.Read("again/class-b/1.txt") != "1 b\n" {
		t.Errorf("a second study lacks the results of a class")
	}

	g.Worker(today, g.spareSite)
	g.Worker(g.old, g.Run(today, "token", "--site", "d"))
	for _, client := range []release.Program{today, g.old} {
		for _, site := range []string{"c", "d"} {
			id := g.Run(client, "submit", "--wait", "--to", site, "--input", "data", "--output", "copy", "--", "cp", "data", "copy")
			g.Run(client, "fetch", id, "--out", id)
			if g.Read(id, "copy") != g.data {
				t.Errorf("%s gets other bytes back from site %s", client, site)
			}
		}
	}
	cancelled := g.Run(g.old, "submit", "--to", "d", "--", "sleep", "60")
	g.Run(g.old, "cancel", cancelled)
	g.Run(g.old, "sites")
	g.Run(g.old, "prune", "--dry-run")
}

// checkTraces reads the release's epoch, alone and with today's. A kill may have cut
// its last second, so it need not be whole.
func (g *oldGrid) checkTraces(t *testing.T, whole bool) {
	for _, client := range []release.Program{today, g.old} {
		if story := g.Run(client, "explain", "--grid", "grid", g.queued); !strings.Contains(story, "succeeded") {
			t.Errorf("%s tells of the queued job:\n%s", client, story)
		}
	}
	const epoch = "grid/traces/epoch-000001.gst"
	g.Run(today, "trace", "show", epoch)
	said := g.Run(today, "replay", epoch, "--out", "replayed")
	if !strings.Contains(said, "agrees with the record") || strings.Contains(said, "Nothing") ||
		whole && !strings.Contains(said, "moved to idle sites") {
		t.Errorf("the replay says:\n%s", said)
	}
	g.Run(g.old, "replay", epoch, "--out", "replayed-by-the-release")
	mustKeepTable(t, g.Path("replayed-by-the-release/jobs.csv"), g.Path("replayed/jobs.csv"))
}
