package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/browsertest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/ui/report"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestCommand(t *testing.T) { gridtest.Scripts(t, "testdata") }

const hostile = browsertest.Hostile

// page runs a scenario and returns the address of its report.
func page(t *testing.T, s *scenario.Scenario) (url string, out *gridtest.Output) {
	t.Helper()
	out = gridtest.Run(t, s, engine.Options{})
	if err := report.Write(out.Dir); err != nil {
		t.Fatal(err)
	}
	return "file://" + filepath.Join(out.Dir, results.ReportFile), out
}

func hover(b *browsertest.Browser, across, down float64) {
	x, y := b.Point("#overlay", across, down)
	b.Do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
}

func TestGanttChart(t *testing.T) {
	b := browsertest.Start(t)
	url, _ := page(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 8}]}
jobs:
  - {id: '`+hostile+`', to: a, nodes: 8, runtime: 200s, walltime: 100s}
  - {id: '=1+1', to: b, nodes: 8, runtime: 100s}
  - {id: wide, to: koala, runtime: 100s, components: [{nodes: 8, site: a}, {nodes: 6, site: b}]}
  - {id: soft, to: koala, submit: 150s, flop: 900G, malleable: {min: 2, max: 8}}
`))
	b.Open(url)
	b.Expect(".tiles", "Jobs 4 3 succeeded", "Makespan 5m")
	b.Expect("#legend", "rigid (1)", "co-allocated (1)", "malleable (1)", "did not succeed (1)", "joins a job's parts")
	b.Expect("body", "Policies: batch conservative; placement", "5-8 nodes 2 0 0", "reached its walltime "+hostile+" 1")

	for _, c := range []struct {
		across, down float64
		details      []string
	}{
		{0.25, 0.25, []string{"Job " + hostile, "ran 1m 40s of 1m 40s allowed"}},
		{0.25, 0.75, []string{"Job =1+1", "site b"}},
		{0.55, 0.25, []string{"Job wide", "nodes 14 sites a, b", "waited 1m 40s"}},
		{0.85, 0.75, []string{"Job soft", "nodes 2 → 8"}},
	} {
		hover(b, c.across, c.down)
		b.Expect("#details", c.details...)
	}

	x0, y := b.Point("#overlay", 0.8, 0.3)
	x1, _ := b.Point("#overlay", 0.9, 0.3)
	b.Do(chromedp.DragAndDropXY(x0, y, x1, y))
	b.Expect("#status", "1 job in 34.")
	b.Click("#reset")
	b.Expect("#status", "4 jobs in 5m")
	b.Click("#zoom-in")
	b.Expect("#status", "in 1m 40s")
	b.Type("#name", hostile+"\r")
	b.Expect("#details", "Job "+hostile)
	b.Choose("#show", "b")
	b.Choose("#colour", "wait")
	b.Expect("#legend", "under 1s (2)", "under 1h (1)")

	// The middle of the first job on site b is painted in the colour of the shortest waits.
	pixel := browsertest.Eval[[]int](b, `(c => [...c.getContext("2d").getImageData(c.width / 5, c.height / 3, 1, 1).data])(document.getElementById("chart"))`)
	if red, blue := pixel[0], pixel[2]; red < 200 || blue > 130 {
		t.Errorf("the job is painted %v, which is not yellow", pixel)
	}
}

func TestSharedNodesAndUsers(t *testing.T) {
	b := browsertest.Start(t)
	url, _ := page(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 1, cores: 8, memory: 8GiB}]}
jobs:
  - {id: low, user: '`+hostile+`', nodes: 1, cores: 4, memory: 2GiB, runtime: 100s}
  - {id: high, user: bo, nodes: 1, cores: 4, memory: 2GiB, runtime: 100s}
  - {id: late, user: bo, nodes: 1, cores: 4, memory: 2GiB, runtime: 100s}
  - {id: huge, user: bo, nodes: 1, cores: 9, runtime: 100s}
`))
	b.Open(url)
	b.Expect(".tiles", "3 succeeded, 1 rejected", "Utilization 75.0%")
	b.Expect("body", "75.0% of the cores, 37.5% of the memory", "bo 3 0 1 0.0278 1.5 1m 40s 50s")
	hover(b, 0.3, 0.62)
	b.Expect("#details", "Job low", "user "+hostile, "cores 4")
	hover(b, 0.3, 0.28)
	b.Expect("#details", "Job high")
	b.Choose("#colour", "user")
	b.Expect("#legend", "bo (2)", hostile+" (1)")
}

func TestALogsWaitsStandBesideTheRuns(t *testing.T) {
	// On two nodes neither job waits. In the log they waited for 100 s and 300 s.
	log := gridtest.Write(t, "log.swf", "; MaxNodes: 2\n1 0 100 50 1 -1 -1 1 60 -1 1 7 1 -1 -1 -1 -1 -1\n2 10 300 50 1 -1 -1 1 60 -1 1 8 1 -1 -1 -1 -1 -1\n")
	out := gridtest.TempDir(t)
	printed, err := gridtest.Command(t, "run", "--workload", log, "--policy", "fcfs", "--processes", "1", "--out", out).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	for _, want := range []string{"mean wait 3m 20s in the log, 0s here (-100.0%)", "user 8: 5m in the log, 0s here", "likely cause"} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("the summary lacks %q:\n%s", want, printed)
		}
	}
	b := browsertest.Start(t)
	b.Open("file://" + filepath.Join(out, results.ReportFile))
	b.Expect("header", "Policies: batch fcfs. Overrides: batch.policy=fcfs.")
	b.Expect("body", "3m 20s in the log and 0s in this run", "the likely cause of the gap", "8 1 0 0 0.0139 1 0s 0s 5m -100.0%")
	b.Expect(`[data-name="recorded-over-time"]`, "recorded", "emulated")
}

// The page's script must read back every box that pack.go wrote.
func TestPageHasTheWholeSchedule(t *testing.T) {
	b := browsertest.Start(t)
	url, out := page(t, gridtest.Load(t, "grid5000"))
	b.Open(url)
	b.Type("#name", "1\r")
	b.Expect("#status", "Type one of", "local!1", "grid!1")
	b.Type("#name", "grid!1\r")
	b.Expect("#details", "Job 1 workload grid")
	got := browsertest.Eval[map[string]int](b, `unpack(document.getElementById("gantt").dataset.schedule).then(({header, jobs, spans, boxes, name}) => {
		const seen = {};
		for (let j = 0; j < header.jobs; j++) for (let s = jobs.firstSpan[j]; s < jobs.firstSpan[j + 1]; s++) {
			const first = header.sites.slice(0, spans.site[s]).reduce((n, site) => n + site.nodes, 0), ranges = [];
			for (let b = spans.firstBox[s]; b < spans.firstBox[s + 1]; b++) {
				const low = first + boxes.row[b];
				ranges.push(boxes.height[b] > 1 ? low + "-" + (low + boxes.height[b] - 1) : low);
			}
			const key = [header.workloads[jobs.workload[j]], name(j), ranges.join(" ")].join();
			seen[key] = (seen[key] || 0) + Math.round(1000 * (spans.start[s] + 2 * spans.end[s]));
		}
		return seen;
	})`)
	want, spans := map[string]int{}, map[string]int{}
	for _, row := range out.Allocations {
		key := row["workload_name"] + "," + row["job_id"] + "," + row["node_ids"]
		want[key] += int(row.Time("start")+2*row.Time("end")) / 1000
		spans[key]++
	}
	if len(got) != len(want) {
		t.Errorf("the page has %d allocations, want %d", len(got), len(want))
	}
	for key, sum := range want {
		// Each of three times is rounded to the chart's tenth of a second.
		if slack := 152 * spans[key]; got[key] < sum-slack || got[key] > sum+slack {
			t.Fatalf("the times of %s sum to %d ms, want %d", key, got[key], sum)
		}
	}
}

func TestOtherPages(t *testing.T) {
	b := browsertest.Start(t)
	url, empty := page(t, gridtest.Parse(t, "platform: das3"))
	b.Open(url)
	b.Expect("body", "No job started", "delft")

	url, study := page(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 4, domain: lyon}, {name: b, nodes: 2, domain: lyon}, {name: c, nodes: 2}]}
classify: {method: informed, iterations: 3, tasks: 20}
`))
	b.Open(url)
	b.Expect(`[data-name="iterations"]`, "baseline", "makespan (hours)", "Save as SVG")
	b.Expect(`[data-name="classes"]`, "alone in its class", "a · lyon b · lyon")

	named := filepath.Join(gridtest.TempDir(t), hostile)
	if err := os.Rename(empty.Dir, named); err != nil {
		t.Fatal(err)
	}
	both := filepath.Join(study.Dir, "both.html")
	if text, err := gridtest.Command(t, "report", named, study.Dir, "--out", both).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	b.Open("file://" + both)
	b.Expect("thead", hostile)
	b.Expect(`[data-name="waits"]`, hostile)
}

func TestLargestLogFits(t *testing.T) {
	log, out := gridtest.Shared(t, "data/swf/CEA-Curie-2011-2.1-cln.swf.gz"), gridtest.TempDir(t)
	b := browsertest.Start(t)
	text, err := gridtest.Command(t, "run", "--workload", log, "--policy", "easy", "--processes", "1", "--no-trace", "--out", out).CombinedOutput()
	if err != nil || !strings.Contains(string(text), "295,540 jobs") {
		t.Fatalf("%v: %s", err, text)
	}
	path := filepath.Join(out, results.ReportFile)
	if data, err := os.ReadFile(path); err != nil || len(data) >= 5e6 {
		t.Fatalf("the report has %d bytes: %v", len(data), err)
	}
	b.Open("file://" + path)
	b.Expect("#status", "jobs in 254d")
	b.Expect("section", "which hold 99.9% of the node-hours")

	// A shorter time has every box.
	r, err := report.Build([]string{out}, report.Window{From: 500 * 86400, To: 530 * 86400}, false)
	if err != nil || strings.Contains(r.Sections[0].Text, "only the largest") {
		t.Fatalf("a month of it is not whole: %v", err)
	}
}
