package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

func TestCurves(t *testing.T) {
	held := func(nodes int, start, end float64) span {
		return span{nodes: protocol.NodeRange(0, nodes), start: start, end: end}
	}
	// A bin is a second.
	r := &run{last: bins, sites: []site{{nodes: protocol.NodeRange(0, 4)}}, jobs: []job{
		{submit: 0, start: 0, finish: 10.5, attempts: 1, spans: []span{held(4, 0, 10.5)}},
		{submit: 5, start: 100, finish: bins, attempts: 2, spans: []span{held(2, 20, 30), held(1, 100, bins)}},
		{submit: 8, start: math.NaN(), finish: 15},
	}}
	load, delays := r.newLoad(), r.newDelays()
	if err := r.count(load, delays); err != nil {
		t.Fatal(err)
	}
	for bin, want := range map[int][2]float64{0: {100, 0}, 9: {100, 2}, 10: {50, 2}, 17: {0, 1}, 25: {50, 0}, 50: {0, 1}, bins: {25, 0}} {
		if got := [2]float64{load.busy.line().Y[bin], load.queued.line().Y[bin]}; got != want {
			t.Errorf("at %ds, utilization and queue are %v, want %v", bin, got, want)
		}
	}
	waits := delays.waits.cumulative()
	if got := fmt.Sprint(waits.X, waits.Y, delays.slowdowns.cumulative().X); got != "[0 95] [50 100] [1 1.25]" {
		t.Errorf("the distributions are %s", got)
	}
}

func TestCumulativeIsExactAtItsPoints(t *testing.T) {
	for _, r := range []*run{{}, {files: new(jobFiles)}} {
		values := r.newSample()
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(10_000) {
			values.add(float64(max(0, i-4999)))
		}
		line := values.cumulative()
		if len(line.X) > bins+1 || len(line.X) < bins/4 || line.X[0] != 0 || slices.Max(line.X) != 5000 {
			t.Fatalf("the points are %v", line.X)
		}
		for i, x := range line.X {
			if want := 50 + x/100; math.Abs(line.Y[i]-want) > 1e-9 {
				t.Errorf("%v%% are at most %v, want %v%%", line.Y[i], x, want)
			}
		}
	}
}

func TestSplitNameLosesNothing(t *testing.T) {
	for _, name := range []string{"", "7", "0", "007", "000", "job-12", "a1b", "12345678901234567890", "1000000000", "x+5", "-3", "é9"} {
		stem, number := splitName(name)
		if number >= 0 {
			stem += strconv.Itoa(number)
		}
		if stem != name || number > math.MaxInt32 {
			t.Errorf("%q came back as %q", name, stem)
		}
	}
}

func TestSievePassesTheLargest(t *testing.T) {
	areas := []float64{0, 0, 1, 2, 2, 2, 3}
	for n := range len(areas) + 1 {
		s := newSieve(areas, n)
		if got := slices.DeleteFunc(slices.Clone(areas), func(a float64) bool { return !s.passes(a) }); !slices.Equal(got, areas[len(areas)-n:]) {
			t.Errorf("the largest %d are %v", n, got)
		}
	}
}

// Random names and times do not compress, so not all of these jobs can fit.
func TestChartKeepsToItsRoomAndSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	r := &run{last: 2e6, sites: []site{{nodes: protocol.NodeRange(0, 1)}}}
	r.endings.index("succeeded")
	r.users.index("")
	for range 5000 {
		start, end := 1e6*random.Float64(), 1e6*(1+random.Float64())
		r.jobs = append(r.jobs, job{name: fmt.Sprintf("%xz", random.Uint64()), start: start, finish: end, spans: []span{{nodes: r.sites[0].nodes, start: start, end: end}}})
	}
	c := &chart{run: r, jobs: r.jobs, Window: Window{0, r.last}}
	if s := c.section(40_000); len(s.Schedule) > 40_000 || len(s.Schedule) < 20_000 || !strings.Contains(s.Text, "of 5,000 boxes") {
		t.Errorf("it takes %d bytes, and says %q", len(s.Schedule), s.Text)
	}
	if s := c.section(maxPacked); strings.Contains(s.Text, "boxes") {
		t.Errorf("with room for all it says %q", s.Text)
	}
}

func TestJobsOnSharedNodesStackWithoutOverlap(t *testing.T) {
	// Node 0 has 8 cores, and node 1 has 4, which take two rows each.
	groups := []protocol.NodeGroup{
		{Nodes: protocol.NodeRange(0, 1), Resources: protocol.Resources{Cores: 8}},
		{Nodes: protocol.NodeRange(1, 1), Resources: protocol.Resources{Cores: 4}},
	}
	r := &run{last: bins, sites: []site{{nodes: protocol.NodeRange(0, 2), groups: groups}}}
	cases := []struct {
		nodes, cores int
		start, end   float64
		rows         string
	}{
		{2, 2, 0, 10, "0-1 8-11"}, {1, 3, 0, 30, "2-4"}, {1, 4, 10, 30, "0-1 5-6"}, {2, 0, 30, 40, "0-15"},
	}
	for _, c := range cases {
		s := span{nodes: protocol.NodeRange(0, c.nodes), start: c.start, end: c.end}
		if c.cores > 0 {
			s.share = &protocol.Resources{Cores: c.cores}
		}
		r.sites[0].add(&s)
		r.jobs = append(r.jobs, job{spans: []span{s}})
	}
	c := &chart{run: r, jobs: r.jobs, Window: Window{0, r.last}}
	c.stackShares()
	for i, want := range cases {
		if got := c.boxes(&r.jobs[i].spans[0]).String(); got != want.rows {
			t.Errorf("job %d has the rows %s, want %s", i, got, want.rows)
		}
	}
	// At first 5 of node 0's 8 cores are held, and half of node 1.
	load := r.newLoad()
	if err := r.count(load); err != nil {
		t.Fatal(err)
	}
	if got := load.busy.line().Y[0]; got != 56.25 {
		t.Errorf("the utilization is %v%%", got)
	}
}

func TestClassesOfAnIterationDifferInColour(t *testing.T) {
	a, b, alone := class{1, 1}, class{1, 2}, class{1, 3}
	// The first sites of a and b would have the same colour.
	s := &study{members: []member{{0, a}, {len(classColors), b}, {1, a}, {2, alone}, {3, b}, {4, a}}}
	if got := s.colors(); got[a] != 1 || got[b] != 2 || got[alone] != 0 {
		t.Errorf("the colours are %v", got)
	}
}

func TestClassesSayWhatTheirColoursMean(t *testing.T) {
	for want, pairs := range map[string]int{"No two sites": 0, "one class.": len(classColors), "of several sites.": len(classColors) + 1} {
		s := &study{iterations: []float64{1}}
		for i := range 40 {
			number := i
			if i < 2*pairs {
				number -= i % 2
			}
			s.members = append(s.members, member{s.sites.index(strconv.Itoa(i)), class{1, float64(number)}})
		}
		if got := s.membership(nil).Text; !strings.HasSuffix(got, want) && !strings.HasPrefix(got, want) {
			t.Errorf("with %d pairs it says %q", pairs, got)
		}
	}
}
