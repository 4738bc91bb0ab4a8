package inputtest_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

const twoSites = "platform: {sites: [{name: a, nodes: 2}, {name: b, nodes: 5}]}\n"

func restored(t *testing.T, s *scenario.Scenario) *scenario.Scenario {
	text, err := s.Text()
	if err != nil {
		t.Fatal(err)
	}
	again, err := load.Restore("trace", text, nil, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func TestEachNodeWorksForAnExponentialTime(t *testing.T) {
	s := gridtest.Parse(t, twoSites+"batch: {frontend_nodes: 1}\nfailures: [{site: b, mtbf: 100s, repair: 50s, until: 300000s}]")
	repairedAt := map[string]protocol.Time{}
	var sum, longer float64
	for _, f := range s.Sites[1].Failures {
		worked := f.At.Sub(repairedAt[f.Nodes.String()]).Seconds()
		if worked < 0 || f.Until.Sub(f.At) != 50*protocol.Second {
			t.Fatalf("%+v comes %g s after a repair", f, worked)
		}
		repairedAt[f.Nodes.String()] = f.Until
		sum += worked
		if worked > 100 {
			longer++
		}
	}
	// There are about 8000, and the bounds are four standard errors.
	n := float64(len(s.Sites[1].Failures))
	if n < 7760 || math.Abs(sum/n-100) > 4.5 || math.Abs(longer/n-1/math.E) > 0.022 {
		t.Errorf("%g failures came after %g s on average, and %g of them later than that", n, sum/n, longer/n)
	}
	if len(repairedAt) != 4 || repairedAt["3"] == 0 || repairedAt["6"] == 0 || s.Sites[0].Failures != nil {
		t.Errorf("of b the nodes %v fail, and of a %v; want only 3-6", repairedAt, s.Sites[0].Failures)
	}
}

func TestTheSeedDrawsTheFailures(t *testing.T) {
	const text = twoSites + "failures: [{whole: true, mtbf: 1h, repair: 1m, until: 1d}]"
	s := gridtest.Parse(t, text)
	first := s.Sites[1].Failures
	if len(first) == 0 || first[0].Nodes.String() != "2-6" || first[0].At == s.Sites[0].Failures[0].At {
		t.Fatalf("each site must fail whole, and at its own times: %v and %v", s.Sites[0].Failures, first)
	}
	if !reflect.DeepEqual(first, restored(t, s).Sites[1].Failures) || reflect.DeepEqual(first, gridtest.Parse(t, text, "seed=2").Sites[1].Failures) {
		t.Error("one seed must give the same failures, and another seed others")
	}
	longer := gridtest.Parse(t, text, "failures.0.until=2d").Sites[1].Failures
	if len(longer) <= len(first) || !reflect.DeepEqual(first, longer[:len(first)]) {
		t.Error("a later until must only add failures")
	}
}

func TestDrawnFailuresGiveOneTraceInAnyProcesses(t *testing.T) {
	s := gridtest.Parse(t, twoSites+`meta: {resubmit: true}
failures: [{mtbf: 1h, repair: 10m, until: 1d}, {whole: true, mtbf: 3h, repair: 30m, until: 1d}]
workloads: [{retries: 50, generate: {jobs: 40, every: 10m, mix: [{nodes: 2, runtime: 15m}]}}]`)
	retried := 0
	for _, job := range gridtest.Same(t, s, 2, engine.Each).Jobs {
		if job["success"] != "1" {
			t.Errorf("job %s ends as %s", job["job_id"], job["final_state"])
		}
		if job["attempts"] != "1" {
			retried++
		}
	}
	if retried == 0 {
		t.Error("no failure struck a job")
	}
}

func TestFailuresFromAFile(t *testing.T) {
	path := gridtest.Write(t, "outages.csv", "\ufeffSite, at, nodes, for\r\n# overlapping\r\na,10,1,20s\r\na,20s,\"0,1\",1m\r\n,,,\r\nb,5s,,\r\n")
	s := gridtest.Parse(t, twoSites+fmt.Sprintf(`failures: [{file: %q}]
events: [{at: 1s, cancel: C}]
jobs: [{id: A, to: a, nodes: 2, runtime: 100s, retries: 1}, {id: B, to: b, runtime: 100s}, {id: C, to: b, runtime: 100s}]`, path))
	for _, s := range []*scenario.Scenario{s, restored(t, s)} {
		expect(t, columns(t, s, "attempts", "finish_time"), "A:2 180 B:1 5 C:1 1")
	}
	if !slices.Contains(load.Inputs(s), path) {
		t.Errorf("the inputs are only %q", load.Inputs(s))
	}
}

func TestBadFailuresAreNamedWithTheirLine(t *testing.T) {
	refused := func(failures, file, want string) {
		t.Helper()
		path := gridtest.Write(t, "s.yaml", twoSites+"failures: ["+failures+"]")
		_, err := load.Scenario(load.Request{Scenario: path}, builtin.Registry())
		if !badinput.Is(err) || !strings.Contains(err.Error(), file+want) {
			t.Errorf("%s gives %v\nwant %s", failures, err, want)
		}
	}
	for failures, want := range map[string]string{
		"{repair: 1h, until: 1d}":                    ":2: failures need a file, or a positive mean time",
		"{mtbf: 1h, until: 1d}":                      ":2: failures need a positive time to repair",
		"{mtbf: 1h, repair: 1h}":                     ":2: failures need a time up to which",
		"{mtbf: 1h, repair: 1h, until: 1d, site: c}": `:2: unknown site "c"`,
		"{mtbf: 1s, repair: 1h, until: 1d}":          ":2: that makes up to 604800 failures",
		"{file: f.csv, site: a}":                     ":2: a file of failures stands alone",
	} {
		refused(failures, "s.yaml", want)
	}
	const header = "at,site,nodes,for\n1,a,0,1\n"
	for text, want := range map[string]string{
		"at,site\n":           ": it has no failures",
		"at;site\n1;a":        `:1: unknown column "at;site"`,
		"at,site,at\n":        `:1: there are two columns "at"`,
		"\nat,for\n1,1":       ":2: the header needs the columns at and site",
		header + "1,a,0":      ":3: the header has 4 cells, and this row 3",
		header + `1,"a,0,1`:   `:3: extraneous or missing "`,
		header + "soon,a,0,1": `:3: at: "soon" is not a`,
		header + ",a,0,1":     ":3: an event needs its time",
		header + "1,c,0,1":    `:3: unknown site "c"`,
		header + "1,a,2,1":    `:3: site "a" has no node 2`,
		header + "1,a,0,0":    ":3: for is the length of a failure",
	} {
		refused(fmt.Sprintf("{file: %q}", gridtest.Write(t, "f.csv", text)), "f.csv", want)
	}
}
