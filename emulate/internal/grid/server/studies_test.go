package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

type studyRow struct {
	ID, Name, Site, Task, Batch, Reason string
	State                               protocol.State
	Results                             []struct {
		Class, Site, Run, Digest, Doubt string
		Confidence                      float64
	}
}

func (g *testGrid) studyRows(names ...string) (rows []studyRow) {
	g.Helper()
	must(g.T, json.Unmarshal([]byte(g.run(append([]string{"jobs", "--json"}, names...)...)), &rows))
	return rows
}

type classification struct {
	Unstable bool
	Classes  []struct{ Sites []string }
	Pairs    []struct {
		A                 string `json:"site_a"`
		B                 string `json:"site_b"`
		Shared, Accidents int
	}
}

func (g *testGrid) classes(name string) classification {
	g.Helper()
	var all []classification
	must(g.T, json.Unmarshal([]byte(g.run("classes", "--json", name)), &all))
	return all[0]
}

func (g *testGrid) expectClasses(name, want string) {
	g.Helper()
	if got := fmt.Sprint(g.classes(name).Classes); got != want {
		g.Fatalf("the classes are %s, want %s\n%s", got, want, g.run("classes", name))
	}
}

func (g *testGrid) site(name string, flags ...string) *process {
	g.Helper()
	return g.worker(g.token(token.Worker, name), flags...)
}

// study returns the arguments that submit a shell script for the items from 1 to tasks.
func (g *testGrid) study(name string, tasks int, script string, flags ...string) []string {
	var list strings.Builder
	for i := range tasks {
		fmt.Fprintln(&list, i+1)
	}
	g.write(name+".txt", list.String())
	return slices.Concat([]string{"submit", "--each", name + ".txt", "--name", name}, flags, []string{"--", "sh", "-c", script, "sh", "{}"})
}

// says runs a command, and checks its status and what it prints on either stream.
func (g *testGrid) says(status int, want string, args ...string) {
	g.Helper()
	if stdout, stderr, got := g.try(args...); got != status || !strings.Contains(stdout+stderr, want) {
		g.Fatalf("gridstage %q: status %d, want %d and %q in\n%s%s", args, got, status, want, stdout, stderr)
	}
}

const (
	withoutFMA = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4,-AVX"
	sines      = `awk -v k=$1 'BEGIN { for (i = 1; i <= 10000; i++) { x = k + i / 1000; printf "%.17g %.17g %.17g\n", sin(x), exp(x), log(x) } }'`
)

func TestRealVariability(t *testing.T) {
	t.Parallel()
	plain, err := exec.Command("sh", "-c", sines, "sh", "1").Output()
	must(t, err)
	other, err := exec.Command("env", withoutFMA, "sh", "-c", sines, "sh", "1").Output()
	must(t, err)
	if bytes.Equal(plain, other) {
		t.Skip("this machine's awk computes the same with and without FMA")
	}
	g := newGrid(t)
	g.site("a")
	g.site("b", "--wrap", "env "+withoutFMA)
	g.site("c")
	g.site("d", "--env", withoutFMA)
	// Each run's gzip header gets a time of its own.
	program := sines + ` > $1 && touch -d @$((1000000000 + GRIDSTAGE_JOB)) $1 && gzip -1 $1`
	const tasks = 14

	all := g.study("all", tasks, program, "--goal", "c1", "--output", "{}.gz", "--wait")
	g.says(0, "14 tasks would take 50 runs", slices.Insert(slices.Clone(all), 1, "--dry-run")...)
	if rows := g.studyRows(); len(rows) > 0 {
		t.Fatalf("a dry run has made %d jobs", len(rows))
	}
	g.says(0, "the classes differ on", all...)
	if runs := len(g.studyRows()) - tasks; runs != 50 {
		t.Errorf("the batch took %d runs, and not those predicted", runs)
	}
	g.expectClasses("all", "[{[a c]} {[b d]}]")
	for _, p := range g.classes("all").Pairs {
		if alike := p.A+p.B == "ac" || p.A+p.B == "bd"; p.Shared < 10 || alike != (p.Accidents == 0) {
			t.Errorf("%s and %s differed on %d of %d tasks", p.A, p.B, p.Accidents, p.Shared)
		}
	}
	g.says(0, "no, because they have differed; their fingerprints differ in env", "classes")

	g.says(0, "class b (b, d), confidence", "fetch", "all")
	for class, want := range map[string][]byte{"class-a": plain, "class-b": other} {
		got, err := exec.Command("gzip", "-dc", g.path(class+"/1.gz")).Output()
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s does not have the result of its environment (%v)", class, err)
		}
	}

	g.says(2, "its classes are those of a, b", g.study("again", tasks, program, "--replicate", "all")...)
	g.run(g.study("again", tasks, program, "--replicate", "all", "--site", "d", "--output", "{}.gz", "--wait")...)
	for _, row := range g.studyRows() {
		if row.Batch == "again" && row.Task != "" && row.Site != "b" && row.Site != "d" {
			t.Errorf("job %s of C2 went to %q", row.ID, row.Site)
		}
	}
	g.run("fetch", "again", "--out", "again")
	g.says(0, "same", "compare", "again", "class-b")
	g.says(1, "1.gz", "compare", "again", "class-a")
	if g.read("again/1.gz") == g.read("class-b/1.gz") {
		t.Error("the files are equal byte for byte, so nothing was compared by content")
	}
}

// In the other tests, sites differ by a variable that no fingerprint sees.

func TestStudyOutlivesRestart(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.site("a", "--env", "K=1")
	g.site("b", "--env", "K=1")
	g.site("c", "--env", "K=2")
	const program = `echo $GRIDSTAGE_SITE $1 >> $T/ran; while [ $1 = 4 -a -d $T -a ! -e $T/go ]; do sleep 0.05; done; echo $K $1`
	g.run(g.study("s", 4, program, "--goal", "c1", "--method", "paper")...)
	g.until("every site is at the last task", func() bool { return strings.Count(g.read("ran"), " 4\n") == 3 })
	g.restart()
	g.write("go", "")
	g.says(0, "the classes differ on 4 of 4 tasks", "jobs", "--wait", "s")
	if ran := g.read("ran"); strings.Count(ran, "\n") != 12 {
		t.Errorf("the sites ran\n%swant each task once on each", ran)
	}
	g.run("prune", "--older-than", "0s")
	g.restart()
	g.says(2, "no application", "classes", "s")
	if got := fmt.Sprint(g.classes("sh -c " + program + " sh {}").Pairs); got != "[{a b 4 0} {a c 4 4} {b c 4 4}]" {
		t.Errorf("the pairs are %s", got)
	}
}

func TestResultsFallIntoDoubt(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			t.Parallel()
			g := newGrid(t)
			g.site("a", "--env", "K=1")
			g.site("b", "--env", "K=2")
			// Site a waits until b has gone beyond the ten tasks of the audit.
			const agreeable = `echo >> $T/$K; while [ $K = 1 -a -d $T ] && ! [ "$(wc -l < $T/2)" -gt 10 ]; do sleep 0.05; done; echo $1`
			g.run(g.study("old", 16, agreeable, "--goal", "c2", "--site", "a", "--application", "x", "--wait")...)
			g.expectClasses("x", "[{[a b]}]")
			if restart {
				g.restart()
				g.until("the workers are back", func() bool { return len(g.status().Workers) == 2 })
			}
			g.says(0, "the classes differ on 2 of 2 tasks", g.study("new", 2, "echo $K", "--goal", "c1", "--application", "x", "--wait")...)
			g.expectClasses("x", "[{[a]} {[b]}]")
			g.restart()
			doubts := 0
			for _, row := range g.studyRows("old") {
				r := row.Results[0]
				if r.Doubt != "" {
					doubts++
				}
				if (r.Doubt != "") != (r.Site == "b") {
					t.Errorf("task %s was computed by %s, and its doubt is %q", row.Name, r.Site, r.Doubt)
				}
			}
			g.says(0, fmt.Sprintf("16 results, %d IN DOUBT", doubts), "fetch", "old")
		})
	}
}

func TestFingerprints(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	old := g.site("a", "--label", "v1", "--host", "one")
	g.says(0, "class a (a), confidence 1: 2 results", g.study("first", 2, "echo $1", "--goal", "c3", "--wait")...)
	g.site("a", "--label", "v2", "--host", "two")
	g.says(0, "the workers of site a are not alike: one and two differ in label", "status")
	must(t, old.Process.Signal(syscall.SIGTERM))
	old.exitCode()
	g.says(0, "site a has changed since batch first", g.study("second", 2, "echo $1", "--replicate", "first", "--wait")...)
	g.says(0, "warning: site a has changed", "jobs", "second")
	g.says(0, "1\n2\n", "logs", "second")

	blind := g.site("b", "--wrap", "false")
	if !strings.Contains(blind.log(), "no fingerprint could be taken") {
		t.Errorf("a worker whose wrapper fails says only\n%s", blind.log())
	}
}

func TestStudyMishaps(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.says(2, "start the workers first", g.study("none", 1, "true", "--goal", "c1")...)
	g.site("a", "--wrap", "env WRAPPED=yes")
	g.site("b")

	// A failed run is no observation, and its task runs again when it is submitted again.
	failing := g.study("failing", 3, "test $1 != 2 -o -e $T/mended || exit 7", "--goal", "c1", "--wait")
	g.says(7, "exited with status 7", failing...)
	if p := g.classes("failing").Pairs[0]; p.Shared != 2 || p.Accidents != 0 {
		t.Errorf("the sites differed on %d of %d tasks, want 0 of 2", p.Accidents, p.Shared)
	}
	g.write("mended", "")
	g.says(0, "1 job submitted, 2 already", failing...)
	g.says(2, "has the goal c1", g.study("failing", 3, "true")...)
	g.says(2, `site "z" does not have`, g.study("typo", 1, "true", "--goal", "c2", "--site", "z")...)
	g.says(2, "for a batch with a --goal", g.study("typo", 1, "true", "--dry-run")...)

	const stamped = "echo job $GRIDSTAGE_JOB > real; echo $1 >> real; ln -s real out$1"
	g.says(0, "IN DOUBT", g.study("noisy", 2, stamped, "--goal", "c1", "--output", "out{}", "--wait")...)
	g.says(0, "class a (a, b), confidence 1: 2 results\n",
		g.study("ruled", 2, stamped, "--goal", "c1", "--output", "out{}", "--ignore", "^job", "--application", "ruled", "--wait")...)
	// Only the filter of site a runs inside a wrapper that sets the variable.
	g.says(0, "the classes differ on 1 of 1 task", g.study("filtered", 1, "echo", "--goal", "c1", "--filter", "stdout=sh -c 'echo $WRAPPED'", "--wait")...)

	g.run(g.study("cancelled", 3, "test $1 = 1 || { "+held+"; }", "--goal", "c2", "--method", "baseline")...)
	g.until("the first task has run", func() bool {
		return slices.ContainsFunc(g.studyRows(), func(r studyRow) bool { return r.Batch == "cancelled" && r.State == protocol.Succeeded })
	})
	g.run("cancel", "cancelled")
	g.until("the runs are cancelled too", func() bool { s := g.status(); return s.Running+s.Queued == 0 })
	g.until("the result so far is delivered", func() bool { return len(g.studyRows("cancelled")[0].Results) == 1 })
}

func TestStudyOutlivesSites(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	// The first stands for the class, and the last has only copies to run.
	a, _, c := g.site("a"), g.site("b"), g.site("c")
	g.run(g.study("s", 3, held, "--goal", "c1", "--wave", "2")...)
	g.until("all sites are busy", func() bool { return g.status().Running == 3 })
	a.kill()
	c.kill()
	g.until("the grid has noticed", func() bool { return len(g.status().Workers) == 1 })
	g.write("go", "")
	g.says(0, "class b (b), confidence 1: 3 results\nwarning: these results do not stand for a, c,", "jobs", "--wait", "s")
}
