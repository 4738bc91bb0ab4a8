package explain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/explain"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

const format1 = "../../kernel/trace/testdata/format1.gst"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustTell(t *testing.T, job string, traces []string, sentences ...string) *explain.Story {
	t.Helper()
	story, err := explain.Job(t.Context(), job, traces...)
	must(t, err)
	mustHave(t, story.String(), sentences...)
	return story
}

func mustHave(t *testing.T, story string, sentences ...string) {
	t.Helper()
	rest := story
	for _, sentence := range sentences {
		_, after, found := strings.Cut(rest, sentence)
		if !found {
			t.Fatalf("%q is missing or out of order in\n%s", sentence, story)
		}
		rest = after
	}
}

func TestStories(t *testing.T) {
	stories, err := txtar.ParseFile("testdata/stories.txtar")
	if must(t, err); len(stories.Files) == 0 {
		t.Fatal("no stories")
	}
	for _, want := range stories.Files {
		if got := mustTell(t, want.Name, []string{format1}).String() + "\n"; got != string(want.Data) {
			t.Errorf("got\n%s\nwant\n%s", got, want.Data)
		}
	}
}

// The recorded trace cannot show that today's actors still say what a story needs.
func TestTodaysActorsGiveTheirReasons(t *testing.T) {
	out := gridtest.Run(t, gridtest.Load(t, "../../kernel/trace/testdata/format1.yaml"), engine.Options{Trace: true})
	for job, sentences := range map[string][]string{
		"wide": {"It waited because", "held by job first", "started first: job small", "It took over from job first", "stopped because", "started again"},
		"task": {"sent to site b by the metascheduler because"},
		"grid": {"KOALA placed it", "refused its claim because", "gone to job local", "back to KOALA's queue because", "It succeeded"},
		"M":    {"shrank from 4 to 2 nodes because", "went to job M2", "grew from 2 to 4 nodes because"},
	} {
		mustTell(t, job, []string{out.Trace()}, sentences...)
	}
}

func TestAWaitNamesTheJobsThatWentFirst(t *testing.T) {
	out := gridtest.Run(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 4}]}
batch: {policy: easy}
jobs:
  - {id: A, nodes: 3, runtime: 100s}
  - {id: B, nodes: 2, runtime: 100s, submit: 1s}
  - {id: C, nodes: 4, runtime: 100s, submit: 2s}
  - {id: D, nodes: 1, runtime: 250s, submit: 3s}`), engine.Options{Trace: true})
	mustTell(t, "C", []string{out.Trace()}, "waited 4m 11s", "1 job ahead of it", "held by job A (3 nodes).",
		"1 job from ahead of it in the queue started: job B (2 nodes).", "started first: job D (1 node at 3s).", "It took over from job D.")
}

func TestJobsThatStartAsItArrivesAreNotAheadOfIt(t *testing.T) {
	out := gridtest.Run(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 1}]}
jobs: [{id: A, runtime: 10s}, {id: B, runtime: 10s}, {id: C, runtime: 10s}]`), engine.Options{Trace: true})
	mustTell(t, "C", []string{out.Trace()}, "1 job ahead of it", "held by job A", "1 job from ahead of it in the queue started: job B (1 node).")
}

func TestTheDependencyThatEndedLastIsNamed(t *testing.T) {
	out := gridtest.Run(t, gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: short, runtime: 1m}
  - {id: long, runtime: 1h}
  - {id: middling, runtime: 5m}
  - {id: merge, runtime: 1m, after: [short, long], after_any: [middling], delay: 1m}`), engine.Options{Trace: true})
	mustTell(t, "merge", []string{out.Trace()}, "job short had to end first, as one of the 3 jobs that it depended on.",
		"Of the 3 jobs that it depended on, job long ended last, at 1h.", "After 1h 1m nothing held it")
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"wid": `no job "wid"`,
		"":    `no job ""`,
	} {
		if _, err := explain.Job(t.Context(), name, format1); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("job %q: %v, want %q", name, err, want)
		}
	}
}

func TestATaskTellsOfItsRuns(t *testing.T) {
	mustTell(t, "1-2", []string{format1}, "is a task, for which the classifier submitted 3 jobs", "submitted job 1-2.c1 for it to site a because",
		"Its job 1-2.c1 on site a succeeded.", "Its result was delivered")
}

func TestANumberMeansTheJobThatAUserSubmitted(t *testing.T) {
	traces := []string{growing(t, func(yield func(*protocol.Envelope, error) bool) {
		for _, sent := range []struct {
			from protocol.Address
			job  protocol.JobID
		}{{"source/local", "local!31"}, {"source/grid", "grid!31"}, {protocol.Users, "submitted!310"}, {protocol.Users, "submitted!31"}} {
			submit := &protocol.Submit{Jobs: []protocol.Job{{ID: sent.job, To: "batch/a", Nodes: 1}}}
			body, err := protocol.Encode(submit)
			if !yield(&protocol.Envelope{From: sent.from, To: "batch/a", Kind: submit.Kind(), Body: body}, err) {
				return
			}
		}
	})}
	mustTell(t, "31", traces, "Job 31 ")
	mustTell(t, "local!31", traces, "Job local!31 ")
}

// growing returns a trace that has no footer yet.
func growing(t *testing.T, messages trace.Messages) string {
	path := filepath.Join(t.TempDir(), trace.File)
	w, err := trace.Create(path, trace.Header{})
	must(t, err)
	t.Cleanup(func() { _ = w.Close(nil) })
	for e, err := range messages {
		must(t, err)
		must(t, w.Observe([]protocol.Envelope{*e}))
	}
	must(t, w.Flush())
	return path
}

func upTo(t *testing.T, seconds float64) string {
	return growing(t, (&trace.Series{Paths: []string{format1}}).Between(t.Context(), 0, protocol.Time(protocol.Seconds(seconds))))
}

func TestATraceThatIsStillBeingWritten(t *testing.T) {
	for seconds, want := range map[float64]string{
		100: "was to be submitted at 1m 41s, and the trace ends at 1m 40s",
		150: "is waiting where the trace ends, at 2m 30s, because too few nodes were free",
		205: "is running on site a where the trace ends, at 3m 20s",
	} {
		if story := mustTell(t, "wide", []string{upTo(t, seconds)}, want); len(story.Cut) != 1 {
			t.Errorf("the story does not say that the trace is cut: %q", story.Cut)
		}
	}
}

func TestAStoryGoesOnInTheNextSegment(t *testing.T) {
	mustTell(t, "wide", []string{upTo(t, 150), format1}, "for 2 epochs, was started 2 times on site a, and succeeded", "It waited", "a new epoch", "It was still open, and was handed to site a again", "It succeeded")
	mustTell(t, "wide", []string{upTo(t, 205), growing(t, func(func(*protocol.Envelope, error) bool) {})}, "had not ended when its epoch did")
}

// An auction is of a kind that explain does not know.
type auction struct {
	Job protocol.JobID `msgpack:"job"`
	Why string         `msgpack:"why"`
}

func (*auction) Kind() string { return "auction" }

func TestClassesDoubtsAndTheReasonsOfOtherActors(t *testing.T) {
	const id, meta = "w!t.c1", "classifier/meta-2"
	results := []protocol.TaskResult{{Job: id}}
	class := protocol.Class{Sites: []string{"a", "b", "c"}, Meta: meta}
	path := growing(t, func(yield func(*protocol.Envelope, error) bool) {
		for _, m := range []protocol.Message{
			&protocol.Classified{Classes: []protocol.Class{{Sites: []string{"d"}, Meta: "classifier/meta-1"}, class}, Pairs: []protocol.Pair{
				{A: "a", B: "b", P: 0.99}, {A: "a", B: "c", P: 0.91, Shared: 1500, Why: "p reaches alpha"}, {A: "a", B: "d", P: 0.01},
			}},
			&protocol.Submit{Jobs: []protocol.Job{{ID: id, Nodes: 1}}},
			&auction{id + "0", "it is another job"},
			&auction{id, "it bid most"},
			&protocol.Delivered{Classes: []protocol.ClassResults{{Class: class, Confidence: 0.91, Results: results}}},
			&protocol.Doubted{Why: "c has differed", Results: results},
		} {
			yield(&protocol.Envelope{From: protocol.Classifier, To: meta, Kind: m.Kind(), Message: m}, nil)
		}
	})
	story := mustTell(t, "t.c1", []string{path},
		"the class of sites a, b and c. Its least certain pair was a and c, with p = 0.91 from 1,500 shared tasks and 0 accidents",
		`classifier sent "auction" to classifier/meta-2 because it bid most.`,
		"delivered for the class of sites a, b and c, with confidence 0.91", "fell into doubt because c has differed")
	if strings.Contains(story.String(), "another job") {
		t.Error(story)
	}
}

func TestADamagedTraceGivesNoStory(t *testing.T) {
	data, err := os.ReadFile(format1)
	must(t, err)
	data[len(data)/2] ^= 1
	if _, err := explain.Job(t.Context(), "wide", gridtest.Write(t, trace.File, string(data))); !badinput.Is(err) || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}
