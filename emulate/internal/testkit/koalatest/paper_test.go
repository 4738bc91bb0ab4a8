package koalatest_test

// These tests follow Buisson and Epema, "Grid resource allocation and reallocation
// for adaptable applications" (CoreGRID REP 9), section by section.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func handCase(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(gridtest.Root(), "emulate", "testdata", "cases", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// mustFollow checks the order of the messages of some kinds, from a time on.
func mustFollow(t *testing.T, j journal, from protocol.Duration, want string) {
	t.Helper()
	kinds := strings.Fields(want)
	var got []string
	for _, e := range j {
		if e.Time >= protocol.Time(from) && slices.Contains(kinds, e.Kind) && len(got) < len(kinds) {
			got = append(got, e.Kind)
		}
	}
	if !slices.Equal(got, kinds) {
		t.Errorf("the messages are %v, want %v", got, kinds)
	}
}

// Section 2.1: KOALA does not control the sites. Where it cannot reserve, a job whose
// nodes a local user takes is queued again.
func TestALocalUserWins(t *testing.T) {
	_, j := play(t, handCase(t, "koala-local-user-wins"))
	mustFollow(t, j, 0, "runner claim refused claim refused claim refused requeue runner claim granted started")
	if rivals := messages[*protocol.Refused](j)[0].Rivals; !slices.Equal(rivals, []protocol.JobID{"jobs!local"}) {
		t.Errorf("the refusal blames %v", rivals)
	}
}

// Section 2.1: with a reservation it is not, whatever the site's policy.
func TestAReservationHolds(t *testing.T) {
	for _, batch := range []string{"{policy: easy}", "{policy: easy, reserve: nodes}", "{reserve: nodes}"} {
		expect(t, handCase(t, "koala-advance-reservation"), []string{"batch=" + batch}, "grid start=10", "long start=20", "short start=2")
	}
	expect(t, handCase(t, "koala-advance-reservation"), []string{"batch.policy=fcfs"}, "grid start=10", "long start=20", "short start=120")
}

// Section 2.1: components run at the same time and for the same duration, each on
// one site.
func TestComponentsRunTogether(t *testing.T) {
	out, _ := play(t, handCase(t, "koala-worst-fit"))
	for _, span := range out.Allocations {
		if span["start"] != "0" || span["end"] != "100" || len(out.Allocations) != 3 {
			t.Fatalf("the job held %v", out.Allocations)
		}
	}
}

// Section 2.2: the processes adapt at a point that none has passed.
func TestProcessesAgreeOnAPoint(t *testing.T) {
	for drift, want := range map[string]protocol.Duration{"0s": 35, "5s": 35, "5.1s": 45, "16s": 55} {
		_, j := play(t, handCase(t, "malleable-adaptation-point"), "jobs.M.malleable.drift="+drift)
		if got := messages[*protocol.Resized](j)[0].Until; got != protocol.Time(want*protocol.Second) {
			t.Errorf("with a drift of %s it computes again at %v, want %ds", drift, got, want)
		}
	}
}

// Section 3.1: as a collection of rigid jobs, a malleable job costs interactions in
// proportion to its size.
func TestACollectionCostsASubmissionForEachNode(t *testing.T) {
	const text = "platform: {sites: [{name: a, nodes: 40}]}\njobs: [{id: M, flop: 1T, malleable: {min: 1, max: 10}}]"
	for _, c := range []struct {
		resizing, max string
		submissions   int
		start         string
	}{{"native", "10", 1, "0"}, {"native", "40", 1, "0"}, {"collection", "10", 10, "10"}, {"collection", "40", 40, "40"}} {
		out, _ := play(t, text, "batch.resizing="+c.resizing, "jobs.M.malleable.max="+c.max)
		if out.Expect(t, "# expect M start="+c.start); out.Summary.Submissions != c.submissions {
			t.Errorf("%+v: %d submissions", c, out.Summary.Submissions)
		}
	}
}

// Sections 3.2 and 3.3: the job is adapted and then the application, a shrink goes
// the other way, and the runner acknowledges both.
func TestAdaptationHasTwoStages(t *testing.T) {
	_, j := play(t, handCase(t, "malleable-favour-waiting"))
	mustFollow(t, j, 10*protocol.Second, "shrink resized release acknowledge")
	mustFollow(t, j, 25*protocol.Second, "grow claim granted resized acknowledge")
}

// Section 3.4, first condition: a waiting job makes others shrink only if waiting
// jobs are favoured, and only if that makes room for it.
func TestShrinkingIsForAWaitingJobThatWillFit(t *testing.T) {
	text := handCase(t, "malleable-favour-waiting")
	expect(t, text, nil, "M shrinks=1")
	expect(t, text, []string{"koala.favour=running"}, "M shrinks=0")
	expect(t, text, []string{"jobs.R.nodes=3"}, "M shrinks=0", "R start=100")
}

// Section 3.4, first condition: the nodes of a shrink go to the job that it was for.
func TestShrunkNodesAreKept(t *testing.T) {
	text := handCase(t, "malleable-favour-waiting") + "  - {id: urgent, to: koala, submit: 12s, nodes: 2, runtime: 10s, priority: 9}\n"
	expect(t, text, nil, "R start=15", "urgent start=25")
}

// Section 3.4, second condition: free nodes go first to the kind of job that is favoured.
func TestFreeNodesGoToTheFavoured(t *testing.T) {
	const text = `
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: R, to: koala, nodes: 2, runtime: 10s}
  - {id: M, flop: 100G, malleable: {min: 2, max: 4}}
  - {id: W, to: koala, submit: 1s, nodes: 2, runtime: 100s}`
	expect(t, text, []string{"koala.favour=running"}, "M size@10=4", "W start=30")
	expect(t, text, []string{"koala.favour=waiting"}, "M size@10=2", "W start=10")
}

// Section 3.4, third condition: a request to grow is denied only if other jobs cannot
// be shrunk for it.
func TestARequestToGrowIsDeniedLast(t *testing.T) {
	for favour, denials := range map[string]int{"waiting": 0, "running": 1} {
		_, j := play(t, handCase(t, "malleable-asks-others-shrink"), "koala.favour="+favour)
		if got := len(messages[*protocol.Deny](j)); got != denials {
			t.Errorf("favour %s: %d denials, want %d", favour, got, denials)
		}
	}
}

// Section 3.4, fourth condition: the application handles a failure on its own.
func TestTheSchedulerLeavesAFailureToTheApplication(t *testing.T) {
	out, j := play(t, handCase(t, "malleable-goes-back"))
	mustFollow(t, j, 0, "lost resized")
	if s := out.Summary; len(messages[*protocol.Shrink](j)) > 0 || s.Shrinks != 1 || s.PausedSeconds != 5 || s.RedoneSeconds != 5 {
		t.Errorf("the summary is %+v", s)
	}
}

// Section 3.4: each policy takes four nodes in its own way from jobs of 6, 3 and 3.
func TestResizePoliciesShrink(t *testing.T) {
	const text = `
platform: {sites: [{name: a, nodes: 12}]}
koala: {favour: waiting}
jobs:
  - {id: A, flop: 1T, malleable: {max: 6}}
  - {id: B, flop: 1T, malleable: {max: 3}}
  - {id: C, flop: 1T, malleable: {max: 3}}
  - {id: W, to: koala, submit: 10s, nodes: 4, runtime: 10s}`
	expect(t, text, []string{"koala.resize=equipartition"}, "A size@15=3", "B size@15=3", "C size@15=2")
	expect(t, text, []string{"koala.resize=equal-shares"}, "A size@15=5", "B size@15=2", "C size@15=1")
	expect(t, text, []string{"koala.resize=fill"}, "A size@15=6", "B size@15=1", "C size@15=1")
}

// Section 3.4: an application hands back what it cannot use, without having claimed
// it, and is not offered that again.
func TestUselessNodesAreNeitherClaimedNorOfferedAgain(t *testing.T) {
	_, j := play(t, handCase(t, "malleable-hands-back"))
	if claim := messages[*protocol.Claim](j)[0]; claim.Nodes != 4 || len(messages[*protocol.Grow](j)) > 0 {
		t.Errorf("it claimed %d nodes, and got the offers %v", claim.Nodes, messages[*protocol.Grow](j))
	}
}

// Section 4.3: the runner can release nodes without the application's help. One that
// is through at the very deadline has complied.
func TestTheDeadlineOfAShrink(t *testing.T) {
	text := handCase(t, "malleable-favour-waiting")
	expect(t, text, []string{"koala.shrink_deadline=5s"}, "R start=15", "M finish=115")
	// The resize begins again at 14, so M computes from 19 to 24, and from 29.
	expect(t, text, []string{"koala.shrink_deadline=4s"}, "R start=14", "M finish=116.5")
}

// Section 4.1: the variants can be compared on one workload, and with rigid jobs.
func TestTheBuiltInScenario(t *testing.T) {
	run := func(sets ...string) *gridtest.Output {
		out := gridtest.Run(t, gridtest.Load(t, "malleable", sets...), engine.Options{})
		if s := out.Summary; s.Succeeded != s.Jobs || s.Workloads["apps"].Jobs != 300 {
			t.Fatalf("%v: the summary is %+v", sets, s)
		}
		return out
	}
	running, waiting, rigid := run().Summary, run("koala.favour=waiting").Summary, run("koala.bypass=true").Summary
	if running.Grows == 0 || running.Shrinks > 0 || waiting.Shrinks == 0 || rigid.Grows+rigid.Submissions > 0 {
		t.Errorf("the resizes are wrong in one of\n%+v\n%+v\n%+v", running, waiting, rigid)
	}
	if waiting.Workloads["apps"].MeanWait >= running.Workloads["apps"].MeanWait {
		t.Errorf("jobs that are favoured wait %v, and else %v", waiting.Workloads["apps"], running.Workloads["apps"])
	}
}
