package explain_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/explain"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestAnArrayIsSummedUp(t *testing.T) {
	out := gridtest.Run(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 4}]}
events: [{at: 30m, cancel: work_1}]
jobs:
  - {id: work, array: 6, throttle: 2, runtime: 1h}
  - {id: work_more, runtime: 1h}
  - {id: plain, runtime: 1h}
  - {id: plain_1, runtime: 1h}`), engine.Options{Trace: true})
	traces := []string{out.Trace()}
	for _, name := range []string{"work", "jobs!work"} {
		mustTell(t, name, traces, "Job jobs!work is an array of 6 jobs: 5 succeeded, 1 killed.", "The longest wait was 2h, that of job work_4.",
			"such as work_4.", "Its first job, work_0, asked for 1 node. At most 2 jobs could be queued", "The first to start was job work_0.",
			"30m  Its job work_1 was killed", "3h  The last to end was job work_5.")
	}
	mustTell(t, "work_5", traces, "Job jobs!work_5 waited 2h")
	mustTell(t, "work_0", traces, "was held", "It was let go at once, and went to site a.")
	mustTell(t, "plain", traces, "Job jobs!plain waited")
}

func TestTheStandInsArraysGoByTheirIndexes(t *testing.T) {
	const first, second, a = "submitted!2", "submitted!3", "batch/a"
	traces := []string{script(t,
		line{0, protocol.Users, protocol.Record, &protocol.Numbered{Jobs: []protocol.JobID{first, second}, As: []protocol.JobID{"submitted!2_0", "submitted!2_5"}}},
		line{0, protocol.Users, a, submit("", protocol.Job{ID: first, Nodes: 1}, protocol.Job{ID: second, Nodes: 2})},
		line{1, a, protocol.Record, succeeded(first, 0)},
	)}
	for name, want := range map[string]string{
		"2": "Job 2 is an array of 2 jobs: 1 succeeded, 1 not ended", "2_0": "Job 2_0 never started", first: "Job 2_0 never started",
		"2_5": "Job 2_5 is waiting", "3": "Job 2_5 is waiting",
	} {
		mustTell(t, name, traces, want)
	}
}

func TestArraysOfTwoWorkloads(t *testing.T) {
	traces := []string{script(t, line{0, "source/x", "batch/a", submit("", protocol.Job{ID: "x!7_1"}, protocol.Job{ID: "y!7_1"})})}
	if _, err := explain.Job(t.Context(), "7", traces...); !badinput.Is(err) || !strings.Contains(err.Error(), "x!7 and y!7") {
		t.Errorf("got %v", err)
	}
	mustTell(t, "y!7", traces, "is an array of 1 job")

	traces = []string{script(t, line{0, "source/x", "batch/a", submit("", protocol.Job{ID: "x!7"}, protocol.Job{ID: "y!7"}, protocol.Job{ID: "z!7_1"})})}
	if _, err := explain.Job(t.Context(), "7", traces...); !badinput.Is(err) || !strings.Contains(err.Error(), "x!7, y!7 and z!7") {
		t.Errorf("got %v", err)
	}
}

func TestEachClassHasItsOwnLeastCertainPair(t *testing.T) {
	const task, classifier = "w!1", protocol.Classifier
	run := func(id protocol.JobID) *protocol.Submit {
		return submit("", protocol.Job{ID: id, Work: protocol.Work{Task: &protocol.Task{ID: task}}})
	}
	mustTell(t, task, []string{script(t,
		line{0, classifier, protocol.Record, &protocol.Classified{
			Classes: []protocol.Class{{Sites: []string{"a", "b", "c"}, Meta: "classifier/meta-1"}, {Sites: []string{"d"}, Meta: "classifier/meta-2"}},
			Pairs:   []protocol.Pair{{A: "a", B: "b", P: 0.9}, {A: "a", B: "c", P: 0.7}, {A: "a", B: "d", P: 0.1}, {A: "b", B: "c", P: 0.8}},
		}},
		line{0, classifier, "classifier/meta-1", run("w!1.c1")},
		line{0, classifier, "classifier/meta-2", run("w!1.c2")},
		line{1, "classifier/meta-2", classifier, succeeded("w!1.c2", 0)},
	)}, "sites a, b and c. Its least certain pair was a and c, with p = 0.7", "the class of site d.\n")
}
