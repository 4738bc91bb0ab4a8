package main

// These tests follow sections III and IV of Glatard and Evans, "Classifications
// of computing sites to handle numerical variability".

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	registry := builtin.Registry()
	actors.Provide[policy.Oracle](registry, "most-nodes", func(sites []protocol.SiteInfo) (nodes float64) {
		for _, s := range sites {
			nodes += float64(s.Nodes)
		}
		return nodes
	})
	gridtest.Main(m, registry)
}

func TestCommands(t *testing.T) { gridtest.Scripts(t, "testdata") }

// run runs the built-in scenario, and audits its schedule.
func run(t *testing.T, sets ...string) *gridtest.Output {
	t.Helper()
	return gridtest.Run(t, gridtest.Load(t, "variability", sets...), engine.Options{})
}

// summarize is run without the files, which is much faster.
func summarize(t *testing.T, sets ...string) *results.Classification {
	t.Helper()
	result, err := engine.Run(t.Context(), gridtest.Load(t, "variability", sets...), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Classification
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func number(t *testing.T, cell string) float64 {
	t.Helper()
	f, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// column returns the cells of the rows that match all the COLUMN=VALUE given.
func column(rows []gridtest.Row, name string, where ...string) (cells []string) {
	for _, row := range rows {
		if !slices.ContainsFunc(where, func(w string) bool { key, value, _ := strings.Cut(w, "="); return row[key] != value }) {
			cells = append(cells, row[name])
		}
	}
	return cells
}

func distinct(cells []string) []string { return slices.Compact(slices.Sorted(slices.Values(cells))) }

// classOf returns the sites that share a class with one in an iteration.
func classOf(t *testing.T, out *gridtest.Output, iteration, site string) []string {
	t.Helper()
	rows := out.Table(t, results.ClassesFile)
	return column(rows, "site", "iteration="+iteration, "class="+column(rows, "class", "iteration="+iteration, "site="+site)[0])
}

func TestThePlatform(t *testing.T) {
	var domains []string
	nodes := 0
	for _, site := range gridtest.Load(t, "variability").Sites {
		domains, nodes = append(domains, site.Domain), nodes+site.Nodes
	}
	equal(t, "sites, domains and nodes", []int{len(domains), len(distinct(domains)), nodes}, []int{40, 9, 1528})
}

func TestTheStateOfTheArtAgreesWithSimGrid(t *testing.T) {
	out := run(t, "classify.method=baseline", "classify.iterations=1")
	makespans := map[string]float64{}
	for _, job := range out.Jobs {
		makespans[job["site"]] = max(makespans[job["site"]], job.Time("finish_time").Seconds())
	}
	for _, site := range []string{"switch14", "switch15"} {
		equal(t, "hours of "+site, strconv.FormatFloat(makespans[site]/3600, 'f', 1, 64), "1975.9")
	}
	equal(t, "makespan", out.Summary.Classification.Makespans, []float64{makespans["switch14"]})

	reference := gridtest.ReadTable(t, gridtest.Shared(t, "data/schedules/grid5000-bag-makespans.csv"))
	equal(t, "sites", len(reference), 40)
	worst := 0.0
	for _, row := range reference {
		worst = max(worst, math.Abs(makespans[row["site"]]/number(t, row["makespan_s"])-1))
	}
	if t.Logf("the makespans are within %.1g%% of SimGrid's", 100*worst); worst > 0.001 {
		t.Fail()
	}
}

// Speed-ups are against a formula, which has to give what the baseline does.
func TestTheBaselineIsComputedAsItRuns(t *testing.T) {
	for i, set := range []string{"classify.goal=c1", "classify.goal=c2", "classify.goal=c3", "classify.tasks=7", "classify.task.walltime=20h"} {
		c := summarize(t, set, "classify.method=baseline", "classify.iterations=2", "pick=6", "seed="+strconv.Itoa(i))
		if math.Abs(c.Speedup-1) > 1e-6 {
			t.Errorf("with %s the baseline takes %v, and the formula says %v", set, c.Makespans, c.BaselineMakespan)
		}
	}
}

func TestDomainsDifferWithProbabilityRho(t *testing.T) {
	const tasks = 20_000
	for _, rho := range []float64{0, 0.01, 0.1, 0.5} {
		s := gridtest.Load(t, "variability", "classify.rho="+strconv.FormatFloat(rho, 'f', -1, 64))
		for _, other := range s.Sites[1:7] {
			differ := 0.0
			for i := range tasks {
				task := protocol.NewJobID(protocol.StudyWorkload, strconv.Itoa(i))
				if s.Sites[0].Numerics.Truth(task, 0) != other.Numerics.Truth(task, 0) {
					differ++
				}
			}
			want := rho
			if other.Domain == s.Sites[0].Domain {
				want = 0
			}
			if math.Abs(differ-want*tasks) > 4*math.Sqrt(tasks*want*(1-want)) {
				t.Errorf("at rho %v, %s differs on %v of %d tasks", rho, other.Name, differ, tasks)
			}
		}
	}
}

// "For alpha = 0.9, about 10% of the executions are significantly accelerated."
func TestTwoSitesMergeEveryTenthIteration(t *testing.T) {
	out := run(t, "platform={sites: [{name: a, nodes: 11, speed: 10Gf, domain: x}, {name: b, nodes: 21, speed: 10Gf, domain: x}]}")
	equal(t, "iterations with one class", column(out.Table(t, results.IterationsFile), "iteration", "classes=1"),
		strings.Fields("10 20 30 40 50 60 70 80 90 100"))
	equal(t, "faster iterations", out.Summary.Classification.FasterIterations, 10)
	pairs := out.Table(t, results.PairsFile)
	equal(t, "the pair after a merge", pairs[10], gridtest.Row{
		"iteration": "11", "site_a": "a", "site_b": "b", "tasks_a": "1400", "tasks_b": "1450", "shared": "1350", "accidents": "0",
		"unseen": "300", "p": strconv.FormatFloat(1351.0/1651, 'g', -1, 64), "compatible": "0", "why": "they share too few tasks",
	})
}

func TestTheTenthIterationFindsTheDomains(t *testing.T) {
	// Every site claims the same, which the paper's method must not heed.
	sets := []string{"classify.iterations=10"}
	for _, site := range gridtest.Load(t, "variability").Sites {
		sets = append(sets, "platform.sites."+site.Name+".fingerprint=linux")
	}
	c := summarize(t, sets...)
	equal(t, "classes, faster iterations, accidents", []float64{c.MeanClasses, float64(c.FasterIterations), float64(c.UnnoticedAccidents)},
		[]float64{(9*40 + 9) / 10.0, 1, 0})
}

// "In C2 and C3, our algorithms do not provide any speed-up."
func TestC2AndC3NeverMerge(t *testing.T) {
	for _, goal := range []string{"classify.goal=c2", "classify.goal=c3"} {
		sets := []string{goal, "pick=5", "classify.alpha=0.1", "classify.rho=0.0001", "classify.iterations=30"}
		paper, baseline := summarize(t, sets...), summarize(t, append(sets, "classify.method=baseline")...)
		equal(t, "classes", paper.MeanClasses, 5)
		equal(t, "makespans", paper.Makespans, baseline.Makespans)
	}
}

func TestTheGoalChoosesTheSite(t *testing.T) {
	for want, sets := range map[string][]string{
		"adonis":    {"classify.goal=c2"},
		"sol":       {"classify.goal=c2", "classify.site=sol"},
		"edel":      {"classify.goal=c3"},
		"bordereau": {"classify.goal=c3", "classify.oracle=most-nodes"},
	} {
		out := run(t, append(sets, "classify.iterations=1")...)
		equal(t, "sites", distinct(column(out.Jobs, "site")), []string{want})
		equal(t, "speed-up", math.Round(1000*out.Summary.Classification.Speedup), 1000)
	}
}

// At a low alpha, sites merge that only seem alike.
func TestUnnoticedAccidentsAreCounted(t *testing.T) {
	sets := []string{"platform={sites: [{name: a, nodes: 9, speed: 10Gf}, {name: b, nodes: 9, speed: 10Gf}]}", "classify.alpha=0.001", "classify.iterations=1"}
	sites, want := gridtest.Load(t, "variability", sets...).Sites, 0
	for i := range 150 {
		task := protocol.NewJobID(protocol.StudyWorkload, "1-"+strconv.Itoa(i+1))
		if sites[0].Numerics.Truth(task, 0) != sites[1].Numerics.Truth(task, 0) {
			want++
		}
	}
	if got := summarize(t, sets...).UnnoticedAccidents; got != want || want == 0 {
		t.Errorf("%d accidents went unnoticed, want %d", got, want)
	}
}

func TestOneCommandDrawsTheFigures(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs over a million tasks")
	}
	dir := t.TempDir()
	if _, err := reproduce(t.Context(), dir, 1, io.Discard); err != nil {
		t.Fatal(err)
	}
	equal(t, "points", len(gridtest.ReadTable(t, filepath.Join(dir, "table3", "sweep.csv"))), 1125)
	for name, want := range map[string]string{
		"figure2-text.svg": "ρ = 0.5", "figure3.svg": "repetition 3", "figure4-caption.svg": "40 sites", "figure5.pdf": "%PDF",
		"claims.md": "| 40 | 1976, 1976, 1976 |",
	} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
