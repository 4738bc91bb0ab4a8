package release_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

func TestTheCasesOfAReleaseKeepTheirSchedules(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release.Release) {
		cases, err := filepath.Glob(filepath.Join(r.Source(t), "emulate/testdata/cases/*.yaml"))
		if err != nil || len(cases) == 0 {
			t.Fatalf("the release has no cases: %v", err)
		}
		for _, path := range cases {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				runBoth(t, r, path)
			})
		}
	})
}

func TestTheRunsOfAReleaseOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release.Release) {
		log := gridtest.Write(t, "log.swf", randomLog(400))
		python := filepath.Join(r.Source(t), "examples/python/scenario.yaml")
		study := []string{"variability", "--set", "classify.iterations=3", "--set", "classify.tasks=40"}
		for name, args := range map[string][]string{
			"grid5000":         {"grid5000", "--limit", "60"},
			"with latency":     {"grid5000", "--limit", "20", "--set", "control.latency=50ms"},
			"malleable":        {"malleable", "--limit", "40"},
			"variability":      study,
			"informed":         append(slices.Clip(study), "--set", "classify.method=informed"),
			"log easy":         {"--workload", log, "--nodes", "32", "--policy", "easy"},
			"log conservative": {"--workload", log, "--nodes", "32", "--policy", "conservative"},
			"python":           {python, "--policy", "python-easy"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if _, err := exec.LookPath("python3"); err != nil && name == "python" {
					t.Skip("this scheduler needs python3")
				}
				openWhole(t, r, runBoth(t, r, args...))
			})
		}
	})
}

// randomLog returns a log in the Standard Workload Format that keeps 32 nodes busy.
// Some of its jobs run past their walltime.
func randomLog(jobs int) string {
	var log strings.Builder
	log.WriteString("; UnixStartTime: 1000000000\n; MaxNodes: 32\n")
	random, submit := rand.New(rand.NewPCG(1, 2)), 0
	for id := 1; id <= jobs; id++ {
		submit += random.IntN(300)
		nodes, runtime := 1<<random.IntN(6), 1+random.IntN(900)
		walltime := 1 + runtime*(9+random.IntN(30))/10
		fmt.Fprintf(&log, "%d %d 5 %d %d -1 -1 %d %d -1 1 %d 1 -1 1 -1 -1 -1\n", id, submit, runtime, nodes, nodes, walltime, 1+random.IntN(5))
	}
	return log.String()
}

// runBoth runs a scenario with a release into the folder "old", and checks that
// today's run of it, and today's replay of that folder, give the same results.
func runBoth(t *testing.T, r release.Release, args ...string) *release.Shell {
	sh := release.NewShell(t)
	run := append([]string{"run", "--processes", "1", "--no-report"}, args...)
	sh.Run(r.Program(t), append(slices.Clip(run), "--out", "old")...)
	sh.Run(today, append(slices.Clip(run), "--out", "new")...)
	mustKeepResults(t, sh, "new")

	said := sh.Run(today, "replay", "old", "--no-report", "--out", "replayed")
	if !strings.Contains(said, "agrees with the record") || strings.Contains(said, "was not compared") || strings.Contains(said, "Nothing") {
		t.Errorf("the replay says:\n%s", said)
	}
	mustKeepResults(t, sh, "replayed")
	return sh
}

// mustKeepResults compares a folder with "old", in the files, columns and fields
// that the release wrote.
func mustKeepResults(t *testing.T, sh *release.Shell, folder string) {
	t.Helper()
	mustKeep(t, folder+"/summary.json", sh.Read("old/summary.json"), sh.Read(folder, "summary.json"), "digest")
	tables, err := filepath.Glob(sh.Path("old/*.csv"))
	must(t, err)
	for _, table := range tables {
		mustKeepTable(t, table, sh.Path(folder, filepath.Base(table)))
	}
}

// prose lists the columns that are for people, whose wording is no promise.
var prose = []string{"reason", "why"}

// mustKeepTable compares two tables in the columns of the released one. The order of
// rows does not count, since that of the events within one instant is no promise.
func mustKeepTable(t *testing.T, releasedPath, path string, ignored ...string) {
	t.Helper()
	released, now := gridtest.ReadTable(t, releasedPath), gridtest.ReadTable(t, path)
	if len(now) != len(released) {
		t.Fatalf("%s has %d rows, and had %d", path, len(now), len(released))
	}
	if len(released) == 0 {
		return
	}
	columns := slices.DeleteFunc(slices.Sorted(maps.Keys(released[0])), func(column string) bool {
		return slices.Contains(prose, column) || slices.Contains(ignored, column)
	})
	want, got := lines(released, columns), lines(now, columns)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s has the row\n%s\nand had\n%s", path, got[i], want[i])
		}
	}
}

func lines(rows []gridtest.Row, columns []string) (all []string) {
	for _, row := range rows {
		var line strings.Builder
		for _, column := range columns {
			fmt.Fprintf(&line, "%s=%s ", column, row[column])
		}
		all = append(all, line.String())
	}
	slices.Sort(all)
	return all
}

// openWhole reads the folder "old" with each of today's commands.
func openWhole(t *testing.T, r release.Release, sh *release.Shell) {
	old := r.Program(t)
	sh.Run(today, "report", "old")
	if !strings.Contains(sh.Read("old/report.html"), "<svg") {
		t.Errorf("the report has no figure")
	}
	sh.Run(today, "report", "old", "new", "--out", "both.html")

	jobs := gridtest.ReadTable(t, sh.Path("old/jobs.csv"))
	for _, job := range []gridtest.Row{jobs[0], jobs[len(jobs)/2], jobs[len(jobs)-1]} {
		explain := []string{"explain", "old", string(job.ID()), "--json"}
		mustKeepStory(t, sh.Run(old, explain...), sh.Run(today, explain...))
	}

	messages := sh.Run(old, "trace", "show", "old", "--json")
	if sh.Run(today, "trace", "export", "old", "--format", "jsonl") != messages {
		t.Errorf("the messages as JSON are not those that the release printed")
	}
	shown := sh.Run(today, "trace", "show", "old")
	if got, want := strings.Count(shown, "\n"), strings.Count(messages, "\n"); got != want {
		t.Errorf("trace show prints %d lines for %d messages", got+1, want+1)
	}
	swf := []string{"trace", "export", "old", "--format", "swf"}
	if got, want := scheduleOfLog(sh.Run(today, swf...)), scheduleOfLog(sh.Run(old, swf...)); !slices.Equal(got, want) {
		t.Errorf("the exported log is\n%v\nand was\n%v", got, want)
	}
	perfetto := []string{"trace", "export", "old", "--format", "perfetto", "--to", "1h"}
	if got, want := strings.Count(sh.Run(today, perfetto...), `"ph"`), strings.Count(sh.Run(old, perfetto...), `"ph"`); got < want {
		t.Errorf("Perfetto gets %d events, and got %d", got, want)
	}
}

// mustKeepStory fails if today's story of a job lacks a time that the released one has.
func mustKeepStory(t *testing.T, released, now string) {
	t.Helper()
	type story struct {
		Job    string
		Events []struct{ Time float64 }
	}
	want, got := decode[story](t, released), decode[story](t, now)
	if len(want.Events) == 0 || got.Job != want.Job {
		t.Fatalf("the story is\n%s\nand was\n%s", now, released)
	}
	for _, event := range want.Events {
		if !slices.Contains(got.Events, event) {
			t.Errorf("the story of %s tells nothing at %v:\n%s\nIt was:\n%s", want.Job, event.Time, now, released)
		}
	}
}

// scheduleOfLog returns each job's number, submit time, wait, run time and width.
func scheduleOfLog(swf string) (jobs []string) {
	for line := range strings.Lines(swf) {
		if fields := strings.Fields(line); len(fields) > 5 && !strings.HasPrefix(line, ";") {
			jobs = append(jobs, strings.Join(fields[:5], " "))
		}
	}
	return jobs
}

func TestASweepOfAReleaseOpens(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release.Release) {
		for _, scenario := range []string{"malleable", "log.swf"} {
			t.Run(scenario, func(t *testing.T) { resumeSweep(t, r, scenario) })
		}
	})
}

func resumeSweep(t *testing.T, r release.Release, scenario string) {
	sh := release.NewShell(t)
	sh.Write("log.swf", randomLog(30))
	sweep := []string{"sweep", scenario, "--limit", "15", "--vary", "batch.policy=fcfs,easy", "--repeat", "2", "--out", "sweep"}
	sh.Run(r.Program(t), append(slices.Clip(sweep), "--keep")...)
	sh.Run(today, "report", "sweep")
	sh.Write("released.csv", sh.Read("sweep/sweep.csv"))
	if _, err := sh.Try(today, append(slices.Clip(sweep), "--limit", "16")...); err == nil {
		t.Error("a sweep of other settings replaces the release's")
	}

	resumed := sh.Start(today, append(slices.Clip(sweep), "--keep")...)
	resumed.Await("running 4 points again")
	resumed.Await("intervals.csv")
	gridtest.Eventually(t, "the sweep has ended", resumed.Exited)
	mustKeepTable(t, sh.Path("released.csv"), sh.Path("sweep/sweep.csv"), "digest")
	if said := sh.Run(today, sweep...); !strings.Contains(said, "4 of them from before") {
		t.Errorf("once more, the sweep says:\n%s", said)
	}
}
