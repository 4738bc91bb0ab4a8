package classify

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// The fingerprints hide the difference, as they would one of an environment variable.
var twoAndTwo = []string{"a1:linux", "a2:linux", "b1:linux", "b2:linux"}

func TestWavesFindClassesThatFingerprintsHide(t *testing.T) {
	for _, wave := range []int{0, 1, 7} {
		g := newGrid(t, nil, twoAndTwo...)
		all := newBatch("all", protocol.AllResults, 40)
		all.Wave = wave
		g.expect(g.run(all), 40, "a1 a2", "b1 b2")

		g = newGrid(t, nil, twoAndTwo...)
		one := newBatch("one", protocol.OneResult, 40)
		one.Wave, one.Method.Site = wave, "b2"
		g.expect(g.run(one), 40, "b1 b2")
		for _, m := range told[*protocol.Doubted](g) {
			equal(t, "blamed", m.Site[:1], "a")
		}
	}
}

func TestObservationsSurviveARestart(t *testing.T) {
	g := newGrid(t, nil, twoAndTwo...)
	g.run(newBatch("first", protocol.AllResults, 30))
	known := []protocol.Observations{*last[*protocol.Observations](g)}
	ask := func(g *grid, application string) *protocol.Classified {
		g.tell(&protocol.Classify{Application: application, Method: newBatch("", protocol.AllResults, 0).Method, Tasks: 30, Real: true})
		return last[*protocol.Classified](g)
	}

	restarted := newGrid(t, known)
	for _, name := range []string{"b2", "a1", "b1", "a2"} {
		restarted.tell(&protocol.SiteJoined{Site: realSite(name, "linux")})
	}
	equal(t, "after the restart", ask(restarted, "app"), ask(g, "app"))
	equal(t, "classes", len(ask(restarted, "app").Classes), 2)
	equal(t, "classes of another application", len(ask(restarted, "other").Classes), 1)

	upgraded := newGrid(t, known, "a1:linux", "a2:bsd", "b1:linux", "b2:linux")
	pair := ask(upgraded, "app").Pairs[0]
	equal(t, "a1 and the changed a2", []any{pair.TasksB, pair.Shared, pair.Why}, []any{0, 0, whyTooFew})
	equal(t, "pairs kept", len(last[*protocol.Observations](upgraded).Pairs), 3)
}

func TestObservationsThatDoNotAddUpAreRefused(t *testing.T) {
	known := protocol.Observations{Pairs: []protocol.Pair{{A: "a", B: "b", Shared: 3}}}
	if _, err := newClassifier(nil, new(actors.Registry), &protocol.ClassifierConfig{Known: []protocol.Observations{known}}); err == nil {
		t.Error("two sites without tasks share three")
	}
}

func TestAFailedTaskIsNoObservation(t *testing.T) {
	g := newGrid(t, nil, "a1:x", "a2:x")
	g.compute = func(site string, task protocol.JobID) string {
		if task == "w!0" || task == "w!1" && site == "a1" {
			return ""
		}
		return "same"
	}
	results := g.run(newBatch("w", protocol.AllResults, 5)).Classes[0].Results
	equal(t, "failed", []bool{results[0].Failed, results[1].Failed}, []bool{true, false})
	equal(t, "pairs", last[*protocol.Observations](g).Pairs, []protocol.Pair{{A: "a1", B: "a2", Shared: 3}})
}

func TestADryRunPredictsTheRun(t *testing.T) {
	g := newGrid(t, nil, twoAndTwo...)
	g.run(newBatch("first", protocol.AllResults, 20))
	known := g.classifier.applications[0].export()

	m := newBatch("second", protocol.AllResults, 100)
	m.Wave, m.Method.Parts.Target, m.DryRun = 30, 0.8, true
	g.tell(m)
	equal(t, "jobs", len(g.queue), 0)
	equal(t, "observations", g.classifier.applications[0].export(), known)
	p := last[*protocol.Prediction](g)

	m.DryRun, g.ran = false, nil
	delivered := g.run(m)
	equal(t, "runs", p.Runs, len(g.ran))
	equal(t, "results", p.Runs-p.Copies, 200)
	equal(t, "sites", p.Sites, []string{"a1", "a2", "b1", "b2"})
	for i, class := range delivered.Classes {
		equal(t, "confidence", p.Delivered.Classes[i].Confidence, class.Confidence)
	}
}

func TestAQuestionLeavesNoApplicationBehind(t *testing.T) {
	g := newGrid(t, nil, "a:old")
	m := newBatch("w", protocol.AllResults, 3)
	m.DryRun = true
	g.tell(m)
	g.tell(&protocol.Classify{Application: "mistyped", Method: m.Method, Real: true})
	g.tell(&protocol.Upgraded{Site: "a", Fingerprint: "new"})
	equal(t, "observations to keep", len(told[*protocol.Observations](g)), 0)
}

func TestABatchWaitsForItsSite(t *testing.T) {
	g := newGrid(t, nil)
	m := newBatch("w", protocol.AnyResult, 3)
	g.tell(m)
	g.tell(&protocol.SiteJoined{Site: protocol.SiteInfo{Name: "emulated", Nodes: 99, Speed: 1e9}})
	equal(t, "jobs", len(g.queue), 0)
	g.tell(&protocol.SiteJoined{Site: realSite("a", "x")})
	g.expect(g.finish(), 3, "a")
}

func TestABatchIsRefusedWithItsReason(t *testing.T) {
	for want, spoil := range map[string]func(*protocol.TaskBatch){
		"alpha is 0":   func(m *protocol.TaskBatch) { m.Method.Alpha = 0 },
		"no goal":      func(m *protocol.TaskBatch) { m.Method.Goal = "c4" },
		"no method":    func(m *protocol.TaskBatch) { m.Method.Name = "" },
		"no oracle":    func(m *protocol.TaskBatch) { m.Method.Oracle = "delphi" },
		"no site":      func(m *protocol.TaskBatch) { m.Method.Site = "z" },
		"out of range": func(m *protocol.TaskBatch) { m.Method.Parts.Target = 2 },
		"no tasks":     func(m *protocol.TaskBatch) { m.Tasks = nil },
		"is running":   func(m *protocol.TaskBatch) { m.Name = "other" },
		"the id":       func(m *protocol.TaskBatch) { m.Tasks[0].ID = "other!0" },
	} {
		g := newGrid(t, nil, "a")
		g.tell(newBatch("other", protocol.AnyResult, 1))
		m := newBatch("w", protocol.OneResult, 2)
		spoil(m)
		if g.tell(m); !strings.Contains(last[*protocol.Delivered](g).Reason, want) {
			t.Errorf("got %+v, want the reason %q", last[*protocol.Delivered](g), want)
		}
	}
}

func TestACancelledBatchDeliversWhatItHas(t *testing.T) {
	g := newGrid(t, nil, "a")
	m := newBatch("w", protocol.AnyResult, 20)
	m.Wave = 5
	g.tell(m)
	g.step(3)
	g.tell(&protocol.CancelBatch{Batch: "w"})
	delivered := g.finish()
	equal(t, "reason", delivered.Reason, "it was cancelled")
	equal(t, "runs", len(g.ran), 3)
	equal(t, "results", len(slices.DeleteFunc(delivered.Classes[0].Results, func(r protocol.TaskResult) bool { return r.Failed })), 3)
}

func TestASiteThatIsLostBeforeItsAuditIsNotDeliveredInAClass(t *testing.T) {
	g := newGrid(t, nil, "a1:x", "a2:x", "b:x")
	g.tell(newBatch("w", protocol.AllResults, 6))
	gone := realSite("b", "")
	gone.Nodes = 0
	for i := range g.queue {
		if g.queue[i].site == "b" && g.queue[i].To.Role() != "batch" {
			g.queue[i].site = "a1" // as a metascheduler would
		}
	}
	g.tell(&protocol.SiteJoined{Site: gone})
	g.expect(g.finish(), 6, "a1 a2")
}

func TestEarlierRunsThatHaveEndedAreNotEndedAgainInTheTrace(t *testing.T) {
	g := newGrid(t, nil, "a:x")
	m := newBatch("w", protocol.AnyResult, 1)
	m.Method.Parts.Repeats = 0
	m.Earlier = []protocol.EarlierRun{{
		Task: "w!0", Job: "7", Site: "a", Fingerprint: "x", State: protocol.Succeeded, Result: byLetter("a", "w!0"),
	}}
	g.tell(m)
	equal(t, "outcomes sent", len(told[*protocol.Ended](g)), 0)
	g.tell(last[*alarm.Ring](g))
	g.expect(g.finish(), 1, "a")
	equal(t, "runs", len(g.ran), 0)
}

func TestC2WarnsOfAChangedSite(t *testing.T) {
	g := newGrid(t, nil, "a:old")
	again := newBatch("again", protocol.OneResult, 2)
	class := g.run(newBatch("study", protocol.AnyResult, 2)).Classes[0]
	again.Method.Site, again.Fingerprint = class.Reference, class.Fingerprint
	g.tell(&protocol.SiteJoined{Site: realSite("a", "new")})
	equal(t, "warning", g.run(again).Warning, `site a has changed since the study to replicate, from "old" to "new"`)
}

func TestAnUpgradeOutdatesAFingerprintThatStays(t *testing.T) {
	g := newGrid(t, nil, "a1:x", "a2:x")
	g.tell(newBatch("w", protocol.AllResults, 30))
	g.step(35)
	g.compute = func(site string, _ protocol.JobID) string { return site }
	g.tell(&protocol.Upgraded{Site: "a2"})
	for _, r := range g.finish().Classes[1].Results {
		equal(t, "result of the upgraded site", r.Result, "a2")
	}
	other := newBatch("v", protocol.AllResults, 1)
	other.Application = "other"
	g.tell(other)
	equal(t, "classes of a new application", len(last[*protocol.Classified](g).Classes), 2)
}

func TestAnUnstableApplicationIsNotBlamedOnSites(t *testing.T) {
	// Whichever single run of the sample goes wrong, its site gets to repeat it.
	for odd := 1; odd <= 8; odd++ {
		g := newGrid(t, nil, "a1:x", "a2:x")
		g.compute = func(string, protocol.JobID) string { return fmt.Sprint(len(g.ran)+1 == odd) }
		m := g.run(newBatch("w", protocol.AllResults, 3))
		if !m.Unstable || len(m.Classes) != 1 || m.Classes[0].Confidence != 0 || told[*protocol.Doubted](g) != nil {
			t.Errorf("with run %d odd, got %+v and %d doubts", odd, m, len(told[*protocol.Doubted](g)))
		}
	}
}

func TestASilentUpgradeBetweenRepeatsIsNotBlamedOnTheApplication(t *testing.T) {
	g := newGrid(t, nil, "a1:x", "a2:x", "a3:x")
	g.tell(newBatch("w", protocol.AllResults, 5))
	g.step(len(g.queue) - 2) // the repeats on a1 come last
	g.compute = func(site string, task protocol.JobID) string {
		return byLetter(strings.Replace(site, "a1", "b", 1), task)
	}
	equal(t, "unstable", g.finish().Unstable, false)
	g.expect(g.run(newBatch("v", protocol.AllResults, 5)), 5, "a1", "a2 a3")
}

// Whatever the sites claim and however batches overlap, an audit leaves no class
// with sites that always differ, and every class has every result.
func TestDeliveriesAreWholeAndSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sites []string
		for i := range rapid.IntRange(1, 6).Draw(t, "sites") {
			sites = append(sites, fmt.Sprintf("%c%d:%s", rapid.ByteRange('a', 'c').Draw(t, "domain"), i, rapid.StringMatching("[xy]?").Draw(t, "claim")))
		}
		g := newGrid(t, nil, sites...)
		tasks, batches := rapid.IntRange(1, 25).Draw(t, "tasks"), rapid.IntRange(1, 4).Draw(t, "batches")
		for i := range batches {
			m := newBatch(fmt.Sprint(i), rapid.SampledFrom([]protocol.Goal{"c1", "c2", "c3"}).Draw(t, "goal"), tasks)
			m.Wave, m.Method.Alpha = rapid.IntRange(0, 9).Draw(t, "wave"), rapid.Float64Range(0.05, 1).Draw(t, "alpha")
			m.Method.Parts.Audit, m.Method.Parts.Target = rapid.IntRange(1, 3).Draw(t, "audit"), rapid.Float64Range(0, 1).Draw(t, "target")
			g.tell(m)
			g.step(rapid.IntRange(0, 150).Draw(t, "steps"))
		}
		g.finish()
		final := slices.DeleteFunc(told[*protocol.Delivered](g), func(m *protocol.Delivered) bool { return !m.Final })
		if len(final) != batches {
			t.Fatalf("%d of %d batches have ended", len(final), batches)
		}
		for _, m := range final {
			var classes []string
			for _, class := range m.Classes {
				classes = append(classes, strings.Join(class.Sites, " "))
			}
			g.expect(m, tasks, classes...)
		}
	})
}
