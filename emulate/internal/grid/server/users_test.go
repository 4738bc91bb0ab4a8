package server_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// user returns a function that completes a command's arguments with a new token of a name.
func (g *testGrid) user(name string, flags ...string) func(...string) []string {
	g.write(name+".token", g.run(append([]string{"token", "--user", name}, flags...)...))
	return func(args ...string) []string {
		return append([]string{args[0], "--grid", "@" + name + ".token"}, args[1:]...)
	}
}

func (g *testGrid) refuses(text string, args ...string) {
	g.Helper()
	stdout, stderr, status := g.try(args...)
	if status == 0 || !strings.Contains(stderr, text) || stdout != "" {
		g.Errorf("gridstage %q: status %d, want a refusal with %q\n%s%s", args, status, text, stdout, stderr)
	}
}

type listed struct {
	ID, Name, Batch, User, Site, Reason string
	State                               protocol.State
	Cores                               int
	CPUSeconds                          float64 `json:"cpu_seconds"`
	PeakMemory                          int64   `json:"peak_memory"`
}

func (g *testGrid) listed(args ...string) (rows []listed) {
	g.Helper()
	must(g.T, json.Unmarshal([]byte(g.run(append(args, "--json")...)), &rows))
	return rows
}

func TestAUserReachesOnlyTheirOwnJobs(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	ann, bob := g.user("ann"), g.user("bob")
	g.write("items", "x\n")
	g.write("as-ann.yaml", "[{command: [echo], user: ann}]")
	g.run(ann("submit", "--wait", "--each", "items", "--name", "study", "--output", "out", "--", "sh", "-c", "echo secret {} | tee out")...)
	g.run(bob("submit", "--wait", "--each", "items", "--name", "study", "--", "echo", "mine")...)
	g.run(ann("submit", "--", "sh", "-c", held)...)
	g.untilBegun(3, "1\n")

	for _, args := range [][]string{
		{"cancel", "3"}, {"requeue", "3"}, {"logs", "3"}, {"logs", "1"}, {"logs", "ann:study/x"}, {"fetch", "1"}, {"fetch", "ann:study"},
		{"submit", "--input-from", "1", "--", "cat", "out"}, {"submit", "as-ann.yaml"},
		{"token", "--user", "ann"}, {"token", "--site", "lab"}, {"drain", "lab"}, {"undrain", "lab"}, {"prune", "--older-than", "0s"}, {"down"},
	} {
		g.refuses("refused", bob(args...)...)
	}
	g.refuses("no token that you may revoke", bob("token", "--revoke", "@ann.token")...)
	g.write("more.token", g.run(bob("token")...))
	g.refuses("refused", "cancel", "--grid", "@more.token", "3")

	c, err := client.Dial(t.Context(), "@"+g.path("bob.token"))
	must(t, err)
	defer c.Close()
	jobs, err := c.Get(t.Context(), 1)
	must(t, err)
	if r := jobs[0].Parts[0].Result; r.Stdout.Size+r.Outputs.Size != 0 {
		t.Errorf("bob is shown %+v", r)
	}
	if _, err := api.ReadLog.Call(t.Context(), c.Conn, &api.LogRequest{Part: api.PartID{Job: 1, Attempt: 1}}); err == nil {
		t.Errorf("a client of the first release would show bob the log")
	}

	for want, args := range map[string][]string{"secret x": ann("logs", "study/x"), "mine x": bob("logs", "study"), "out": {"fetch", "ann:study"}} {
		if got := g.run(args...); got != want {
			t.Errorf("gridstage %q prints %q, want %q", args, got, want)
		}
	}
	if rows := g.listed("jobs", "--user", "ann", "--state", "succeeded"); len(rows) != 1 || rows[0].Batch != "study" || rows[0].ID != "1" {
		t.Errorf("ann's successes are %+v", rows)
	}
	g.write("unnamed.token", g.run("token"))
	g.run(bob("submit", "--after", "3", "--", "true")...)
	g.run("cancel", "--grid", "@unnamed.token", "4")
	g.run(ann("cancel", "3")...)
	if j := g.job(3); j.Reason != "it was cancelled by ann" {
		t.Errorf("job 3 is %s because %s", j.State, j.Reason)
	}
	g.until("the trace says who cancelled", func() bool {
		shown, _, _ := g.try("trace", "show", "--grid", "grid", "--kind", "requested")
		return strings.Contains(shown, "ann")
	})
	if story := g.run("explain", "--grid", "@ann.token", "3"); !strings.Contains(story, "ann, asked to cancel it") {
		t.Errorf("the story of job 3 is:\n%s", story)
	}
}

func TestATokenExpiresWithThoseMadeOfIt(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lasting, brief := g.user("ann", "--expires", "1h"), g.user("bob", "--expires", "5s")
	g.run(lasting("token", "--expires", "2h")...)
	grants, err := api.Grants.Call(t.Context(), g.Conn, &api.None{})
	must(t, err)
	if first, last := (*grants)[0], (*grants)[len(*grants)-1]; last.User != "ann" || last.Expires != first.Expires {
		t.Errorf("%+v has made %+v", first, last)
	}
	g.until("bob's token has expired", func() bool { return !strings.Contains(g.run("token", "--list"), "bob") })
	g.refuses("has expired", brief("jobs")...)
	g.run(lasting("jobs")...)
}

func TestAPipelineIsMendedByRequeue(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	g.token(token.Worker, "other")
	g.write("items", "a\nb\n")
	g.write("more", "a\nc\n")
	g.run("drain", "lab")
	g.run("submit", "--each", "items", "--name", "one", "--to", "lab,other", "--output", "{}", "--", "sh", "-c", "[ {} = a -o -e $T/mended ] && echo {} > {}")
	g.run("submit", "--each", "items", "--name", "two", "--input-from", "one", "--output", "{}.2", "--", "cp", "{}", "{}.2")
	g.write("last.yaml", "- {id: join, input_from: [two], command: [sh, -c, 'cat *.2 > all'], outputs: [all]}\n- {id: show, input_from: [join], command: [cat, all]}")
	g.run("submit", "last.yaml")
	g.refuses(`not "c"`, "submit", "--each", "more", "--name", "three", "--after", "one", "--", "true")
	g.refuses("nowhere", "submit", "--to", "lab,nowhere", "--", "true")
	g.restart()
	g.untilWaiting(1, "has drained lab")
	g.run("undrain", "lab")
	g.expect(3, protocol.Succeeded, 1)
	g.expect(6, protocol.Killed, 0)
	if got := g.run("jobs", "--summary", "two"); !strings.Contains(got, "1 succeeded, 1 killed") {
		t.Errorf("the summary is %q", got)
	}

	g.write("mended", "")
	g.run("requeue", "one")
	g.run("requeue", "two", "join", "show")
	g.expect(10, protocol.Succeeded, 1)
	if got := g.stdout(10); got != "a\nb\n" {
		t.Errorf("the last job prints %q", got)
	}
	g.run("jobs", "--wait", "one", "two")
	// The jobs that were replaced no longer count for their batch.
	if all, named := g.run("jobs", "--summary"), g.run("jobs", "--summary", "one", "two"); strings.Count(all, " 2 succeeded\n") != 2 || strings.Count(named, " 2 succeeded") != 2 {
		t.Errorf("the summary is\n%s\nand by name\n%s", all, named)
	}
	if got := g.run("jobs", "--summary", "--state", "failed", "--json"); got != "[]" {
		t.Errorf("the batches with failed jobs are %s", got)
	}
}

func TestOutputsOfOneNameAreAllReceived(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"), "--slots", "2")
	g.write("items", "a\nb\n")
	g.write("res", "own\n")
	g.run("submit", "--each", "items", "--name", "one", "--output", "res", "--", "sh", "-c", "echo {} > res")
	g.run("submit", "--nodes", "2", "--output", "res", "--", "sh", "-c", "echo $GRIDSTAGE_RANK > res")
	for want, args := range map[string][]string{
		"a\nb":   {"--input-from", "one", "--", "cat", "job-1/res", "job-2/res"},
		"own\na": {"--input-from", "one/a", "--input", "res", "--", "cat", "res", "job-1/res"},
		"0\n1":   {"--input-from", "3", "--", "cat", "res", "rank-1/res"},
	} {
		id, said, _ := g.try(append([]string{"submit", "--wait"}, args...)...)
		if got := g.run("logs", strings.TrimSpace(id)); got != want || strings.Contains(said, "such as job-1") == (want == "0\n1") {
			t.Errorf("with %q the job prints %q, want %q; submit says %q", args, got, want, said)
		}
	}
}

func TestKoalaIsNoWayAroundALimit(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", "batch.accounts=[{name: science}, {name: physics, parent: science, users: [{name: bob}]}]",
		"--set", "batch.limits=[{user: ann, cores: 2}, {account: science, jobs: 1}]")
	ann, bob, carl := g.user("ann"), g.user("bob"), g.user("carl")
	g.write("malleable.yaml", "[{command: [echo], malleable: {max: 4}}]")
	g.write("emulated.yaml", "[{to: koala, runtime: 1}]")
	toKoala := []string{"submit", "--to", "koala", "--nodes", "4", "--", "true"}
	for _, args := range [][]string{ann(toKoala...), bob(toKoala...), ann("submit", "malleable.yaml")} {
		g.refuses("KOALA would not heed it", args...)
	}
	for _, args := range [][]string{carl(toKoala...), ann("submit", "--", "true"), ann("submit", "emulated.yaml")} {
		g.run(args...)
	}
}
