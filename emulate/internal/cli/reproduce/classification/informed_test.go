package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

const informed = "classify.method=informed"

func TestInformedBeatsTheBaseline(t *testing.T) {
	for goal, factor := range map[string]float64{"c1": 10, "c2": 5, "c3": 2} {
		c := summarize(t, informed, "classify.goal="+goal)
		fast := slices.DeleteFunc(c.Makespans, func(makespan float64) bool { return factor*makespan > c.BaselineMakespan })
		if len(fast) < 90 || c.UnnoticedAccidents > 0 || c.FailedTasks > 0 || c.CopyNodeHours == 0 {
			t.Errorf("%s: %d iterations gain %vx; %+v", goal, len(fast), factor, c)
		}
	}
}

// ranBy returns the tasks that a site ran for its class, up to an iteration.
func ranBy(t *testing.T, out *gridtest.Output, site string, until float64) (jobs []string) {
	t.Helper()
	for _, id := range column(out.Jobs, "job_id", "site="+site, "profile=task") {
		if iteration, _, _ := strings.Cut(id, "-"); number(t, iteration) <= until {
			jobs = append(jobs, id)
		}
	}
	return distinct(jobs)
}

func TestTheAuditCatchesALiar(t *testing.T) {
	sets := []string{informed, "classify.goal=c2", "classify.iterations=3", "platform.sites.chinqchint.fingerprint=grenoble"}
	out := run(t, sets...)
	equal(t, "its class", classOf(t, out, "1", "chinqchint"), []string{"chinqchint"})
	equal(t, "the class that it claimed", classOf(t, out, "3", "adonis"), []string{"adonis", "edel", "genepi"})
	listed := distinct(column(out.Table(t, results.DoubtsFile), "job_id"))
	equal(t, "in doubt", listed, ranBy(t, out, "chinqchint", 3))
	equal(t, "run again", len(column(out.Jobs, "job_id", "profile=redo")), len(listed))
	equal(t, "unnoticed", out.Summary.Classification.UnnoticedAccidents, 0)

	if c := summarize(t, append(sets, "classify.audit=0", "classify.repeats=0")...); len(listed) == 0 || c.UnnoticedAccidents < 150 {
		t.Errorf("%d results were listed, and without the audit %d accidents go unnoticed", len(listed), c.UnnoticedAccidents)
	}
}

// An iteration of C2 takes 26.6 hours, so this is in the third.
func upgraded(keys string, sets ...string) []string {
	return append(sets, informed, "classify.goal=c2", "classify.iterations=5", "events=[{at: 60h, upgrade: {site: genepi, "+keys+"}}]")
}

func TestTheAuditCatchesASilentUpgrade(t *testing.T) {
	out := run(t, upgraded("silent: true")...)
	equal(t, "before the audit", classOf(t, out, "3", "genepi"), []string{"adonis", "edel", "genepi"})
	equal(t, "after it", classOf(t, out, "4", "genepi"), []string{"genepi"})
	doubts := out.Table(t, results.DoubtsFile)
	equal(t, "in doubt", distinct(column(doubts, "job_id", "found_in=4")), ranBy(t, out, "genepi", 4))
	equal(t, "their iterations", distinct(column(doubts, "iteration")), []string{"1", "2", "3", "4"})
	equal(t, "unnoticed", out.Summary.Classification.UnnoticedAccidents, 0)

	if c := summarize(t, upgraded("silent: true", "classify.parts=[fingerprints]")...); c.UnnoticedAccidents == 0 || c.Doubts > 0 {
		t.Errorf("without the review: %+v", c)
	}
}

func TestAnUpgradeClearsTheHistory(t *testing.T) {
	for _, keys := range []string{"to: new", "fingerprint: grenoble"} {
		out := run(t, upgraded(keys, "classify.budget=0")...)
		equal(t, "its class", classOf(t, out, "3", "genepi"), []string{"genepi"})
		pairs := out.Table(t, results.PairsFile)
		equal(t, "shared with edel", column(pairs, "shared", "site_a=edel", "site_b=genepi"), []string{"0", "10", "0", "0", "0"})
		c := out.Summary.Classification
		equal(t, "doubts and unnoticed accidents", c.Doubts+c.UnnoticedAccidents, 0)
	}
	equal(t, "its new class", classOf(t, run(t, upgraded("to: lyon")...), "4", "genepi"), []string{"capricorne", "genepi", "sagittaire"})
}

const twins = "platform={sites: [{name: a, nodes: 31, speed: 10Gf, domain: x}, {name: b, nodes: 31, speed: 10Gf, domain: x}, {name: c, nodes: 31, speed: 10Gf}]}"

func TestUpgradesAlone(t *testing.T) {
	sets := []string{informed, twins, "classify.iterations=10", "events=[{at: 20d, upgrade: {site: b, to: x}}]"}
	equal(t, "classes without", summarize(t, append(sets, "classify.parts=[]")...).MeanClasses, 2.9)
	equal(t, "classes with", summarize(t, append(sets, "classify.parts=[upgrades]")...).MeanClasses, 3)
}

func TestReplicationAloneGainsInC2AndC3(t *testing.T) {
	for _, goal := range []string{"c2", "c3"} {
		out := run(t, informed, twins, "classify.goal="+goal, "classify.iterations=30", "classify.parts=[replication]", "classify.budget=1.5")
		c := out.Summary.Classification
		if c.FasterIterations < 2 || c.UnnoticedAccidents > 0 || slices.Max(c.Makespans) > c.BaselineMakespan+1 {
			t.Errorf("%s: %+v", goal, c)
		}
		for _, copies := range column(out.Table(t, results.IterationsFile), "copies") {
			if number(t, copies) > 1.5*150 {
				t.Errorf("%s: an iteration has %s copies", goal, copies)
			}
		}
		if wasted := len(column(out.Jobs, "job_id", "site=c")); wasted == 0 || wasted > 20 {
			t.Errorf("%s: the site that differs has had %d copies, and one or two probes would do", goal, wasted)
		}
	}
}

func TestReviewReachesTheTarget(t *testing.T) {
	out := run(t, informed, twins, "classify.iterations=4", "classify.parts=[review]", "classify.alpha=0.3", "classify.target=0.95")
	for _, row := range out.Table(t, results.IterationsFile)[1:] {
		first, final := number(t, row["confidence"]), number(t, row["final_confidence"])
		// One copy less would have missed the target, so it is not passed by much.
		if first < 0.3 || first > 0.9 || final < 0.95 || final > 0.96 || row.Time("makespan") >= row.Time("end")-row.Time("start") {
			t.Errorf("%v", row)
		}
	}
}

func TestAnApplicationThatDiffersFromItself(t *testing.T) {
	for seed := range 5 {
		c := summarize(t, informed, "classify.goal=c3", "classify.iterations=5", "classify.noise=0.02", "seed="+strconv.Itoa(seed))
		equal(t, "unstable, doubts, classes", []any{c.Unstable, c.Doubts, c.MeanClasses}, []any{true, 0, 9.0})
	}
	alone := []string{informed, twins, "classify.iterations=3", "classify.parts=[repeats]"}
	equal(t, "unstable without noise", summarize(t, alone...).Unstable, false)
	equal(t, "unstable with noise", summarize(t, append(alone, "classify.noise=0.5")...).Unstable, true)
}

func TestFailedTasksAreReported(t *testing.T) {
	sets := []string{twins, "classify.iterations=2", "events=[{at: 1h, fail: {site: b}, for: 1h}]"}
	out := run(t, sets...)
	equal(t, "failed", column(out.Table(t, results.IterationsFile), "failed_tasks"), []string{"30", "0"})
	equal(t, "shared", column(out.Table(t, results.PairsFile), "shared", "iteration=2"), []string{"120", "150", "120"})
	equal(t, "failed with a retry", summarize(t, append(sets, "classify.task.retries=1")...).FailedTasks, 0)
}

func TestTheTraceIsTheSameInAnyProcesses(t *testing.T) {
	s := gridtest.Load(t, "variability", informed, twins, "classify.goal=c2", "classify.iterations=4", "classify.tasks=100", "classify.target=0.9",
		"classify.pause=1h", "control.latency=1s", "platform.sites.c.fingerprint=x", "events=[{at: 9d, upgrade: {site: b}}]")
	if c := gridtest.Same(t, s, 2, engine.Each).Summary.Classification; c.Doubts == 0 || c.Iterations != 4 {
		t.Errorf("%+v", c)
	}
}
