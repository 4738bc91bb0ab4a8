package explain_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

// A liveGrid is a standing grid with real workers, of one slot each.
type liveGrid struct {
	*release.Shell
	t  *testing.T
	up *release.Process
}

func startGrid(t *testing.T, args ...string) *liveGrid {
	t.Parallel()
	g := &liveGrid{Shell: release.NewShell(t), t: t}
	g.up = g.Up(release.Today, args...)
	return g
}

func (g *liveGrid) run(args ...string) string { return g.Run(release.Today, args...) }

func (g *liveGrid) worker(site string) *release.Process {
	return g.Worker(release.Today, g.run("token", "--site", site), "--env", "SITE="+site)
}

// hold submits a job that runs until the file "go" exists, and waits until it has begun.
func (g *liveGrid) hold(args ...string) (id string) {
	const script = `echo x >> $T/began; until [ -e $T/go ] || [ ! -d $T ]; do sleep 0.05; done`
	id = g.run(append(append([]string{"submit"}, args...), "--", "sh", "-c", script)...)
	gridtest.Eventually(g.t, "the job has begun", func() bool { return g.Read("began") != "" })
	return id
}

// expect waits until the trace has the last of the sentences, and checks their order.
func (g *liveGrid) expect(job string, sentences ...string) (story string) {
	g.t.Helper()
	gridtest.Eventually(g.t, "explain says "+sentences[len(sentences)-1], func() bool {
		story, _ = g.Try(release.Today, "explain", job)
		return strings.Contains(story, sentences[len(sentences)-1])
	})
	mustHave(g.t, story, sentences...)
	if strings.Contains(story, "submitted!") {
		g.t.Errorf("a submitted job has two names:\n%s", story)
	}
	return story
}

func TestARetryOnARealGrid(t *testing.T) {
	g := startGrid(t)
	g.worker("a")
	id := g.run("submit", "--wait", "--retries", "1", "--", "sh", "-c", `[ -e $T/tried ] || { touch $T/tried; exit 3; }`)
	g.expect(id, "Job "+id+" was started 2 times on site a", "In UTC, it was submitted at 2", ", and ended at 2",
		"handed to the workers of site a", "queued again because it exited with status 3.", "started again", "It succeeded.")
}

func TestAMovedJobAndALostWorker(t *testing.T) {
	g := startGrid(t, "--grace", "5s")
	first := g.worker("a")
	held := g.hold()
	moved := g.run("submit", "--", "true")
	g.expect(moved, "It waited because", "held by job "+held)
	g.worker("b")
	g.expect(moved, "Site a gave it back to the metascheduler because", "sent to site b", "It succeeded.")
	first.Kill()
	g.Write("go", "")
	g.expect(held, "started 2 times on sites a and b", "queued again because", "sent to site b", "It succeeded.")
}

func TestWorkersThatLeaveTooSoon(t *testing.T) {
	g := startGrid(t)
	early := g.run("submit", "--walltime", "2h", "--", "true")
	g.expect(early, "It waited because")
	g.Worker(release.Today, g.run("token", "--site", "a"), "--lifetime", "1h", "--host", "127.0.0.1")
	g.expect(early, "joined site a", "Its walltime ruled out site a's workers with less time left, on 127.0.0.1.")
	g.expect(g.run("submit", "--", "true"), "It waited because", "It had no walltime, which ruled out site a's workers")
	if story := g.expect(g.run("submit", "--walltime", "1m", "--", "true"), "It succeeded."); strings.Contains(story, "ruled out") {
		t.Errorf("a job that fits is said not to:\n%s", story)
	}
}

func TestASuspensionIsToldOnce(t *testing.T) {
	g := startGrid(t)
	g.worker("a")
	g.Write("job.yaml", `[{command: [sh, -c, 'until [ -e $GRIDSTAGE_SUSPEND ] || [ ! -d $T ]; do sleep 0.05; done; exit 75'], malleable: {min: 1, max: 2}}]`)
	id := g.run("submit", "job.yaml")
	g.expect(id, "It started on 1 node.")
	g.worker("a")
	const asked = "Its processes on site a were asked to save their state and exit."
	if story := g.expect(id, "KOALA offered it", asked, "It grew from 1 to 2"); strings.Count(story, "asked to save") != 1 {
		t.Errorf("it was asked once:\n%s", story)
	}
	g.run("cancel", id)
}

func TestJobsAcrossARestart(t *testing.T) {
	g := startGrid(t)
	g.worker("a")
	running := g.hold("--to", "a")
	queued := g.run("submit", "--to", "a", "--", "true")
	g.expect(queued, "It waited because")
	g.run("down")
	gridtest.Eventually(t, "the grid is down", g.up.Exited)
	g.Up(release.Today)
	g.expect(running, "may still be running on site a")
	g.expect(queued, "a new epoch", "It was still open", "earlier epoch")
	g.Write("go", "")
	g.expect(running, "for 2 epochs, was started once on site a, and succeeded", "a new epoch", "in an earlier epoch came to its end", "It succeeded.")
	g.expect(queued, "for 2 epochs, was started once on site a, and succeeded", "It succeeded.")
	g.run("down")
	mustHave(t, g.run("explain", "grid", running), "for 2 epochs, was started once on site a, and succeeded")
}

func TestAClassifiedBatchOnARealGrid(t *testing.T) {
	g := startGrid(t)
	g.worker("a")
	g.worker("b")
	g.Write("tasks", "1\n2\n")
	g.run("submit", "--wait", "--each", "tasks", "--name", "study", "--goal", "c1", "--output", "out", "--", "sh", "-c", "echo {} $SITE > out")
	story := g.expect("1", "Job 1 is a task", "handed to the classifier", "The classifier submitted job", "Its result was delivered")
	if said, err := g.Try(release.Today, "explain", "study"); err == nil || !strings.Contains(said+err.Error(), "stands for 2 jobs; name one of them, such as 1") {
		t.Errorf("of a batch, explain says %q and %v", said, err)
	}
	run := regexp.MustCompile(`submitted job (\d+) for it`).FindStringSubmatch(story)[1]
	g.expect(run, "Job "+run+" waited", "Its task, job 1, was handed", "submitted to site", "because", "It succeeded.")
}
