package replay_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

const (
	format1Scenario = "../../kernel/trace/testdata/format1.yaml"
	format1Trace    = "../../kernel/trace/testdata/format1.gst"
	format1Digest   = "f8629d8661a08e06cafd22a9c66b9fa48f33499346b6668a79d1e30267990fd5"
	format1Jobs     = 16
)

func seconds(n protocol.Duration) protocol.Time { return protocol.Time(n * protocol.Second) }

func says(r *replay.Result, text string) bool {
	return strings.Contains(strings.Join(r.Unchecked, "\n"), text)
}

func TestATraceOfAnotherRevisionReplays(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	result, err := emulate.Replay(t.Context(), builtin.Registry(), format1Trace, out)
	if err != nil || result.Digest != format1Digest || result.Jobs != format1Jobs || !strings.Contains(result.Unchecked, "messages themselves") {
		t.Fatalf("got %+v, %v", result, err)
	}
	if got, want := gridtest.Read(t, out).Job(t, "wide"), record(t).Job(t, "wide"); got["finish_time"] != want["finish_time"] {
		t.Errorf("the record gives %v, and a run %v", got, want)
	}
	// The copy of the trace is still of the old revision.
	if r, err := play(t, out, builtin.Registry(), replay.Options{}); err != nil || r.Jobs != format1Jobs || len(r.Unchecked) != 1 {
		t.Errorf("the copy gives %+v, %v", r, err)
	}
}

func TestOtherWordsAreNoDifferenceAcrossRevisions(t *testing.T) {
	t.Parallel()
	reworded := withEasyChanged(seconds(102), func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start[0].Why += "," })
	if r, err := play(t, format1Trace, reworded, replay.Options{}); err != nil || r.Jobs != format1Jobs {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAnotherDecisionIsFoundAcrossRevisions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		at       protocol.Time
		change   func(*policy.BatchView, *policy.BatchPlan)
		job      protocol.JobID
		replayed string
	}{
		"where": {seconds(100), func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start[0].Nodes = protocol.NodeRange(1, 3) },
			"jobs!first", "at 100s: attempt 1 started on a:1-3"},
		"when": {seconds(102), func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start, p.Wake = nil, seconds(103) },
			"jobs!small", "at 103s: attempt 1 started on a:3"},
	} {
		registry := withEasyChanged(c.at, c.change)
		r, err := play(t, format1Trace, registry, replay.Options{})
		m, ok := errors.AsType[*replay.Mismatch](err)
		if !ok || m.Job != c.job || m.Time != c.at || m.Replayed[0] != c.replayed {
			t.Fatalf("%s: %v", name, err)
		}
		if r.Partial || r.Digest != format1Digest {
			t.Errorf("%s: the results are not the whole record's: %+v", name, r.Summary)
		}

		// A replay that is stopped later must not pass over it.
		recording, err := replay.Open(format1Trace, registry)
		must(t, err)
		player, err := recording.Start(replay.Options{})
		must(t, err)
		_, err = player.Close(player.Run(t.Context(), seconds(110)))
		recording.Close()
		if _, ok := errors.AsType[*replay.Mismatch](err); !ok {
			t.Errorf("%s, until 110s: %v", name, err)
		}
	}
}

func TestAFailingActorLeavesTheResultsOfAnotherRevisionWhole(t *testing.T) {
	t.Parallel()
	r, err := play(t, format1Trace, withEasyChanged(seconds(102), func(*policy.BatchView, *policy.BatchPlan) { panic("no") }), replay.Options{})
	if _, ok := errors.AsType[*clock.Failure](err); !ok || r.Partial || r.Summary.Jobs != format1Jobs || !says(r, "Nothing from 102s on") {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestATraceOfAnotherRevisionThatIsCutAnywhereReplays(t *testing.T) {
	t.Parallel()
	header, messages := messagesOf(t, format1Trace)
	agreed := 0
	for n := range len(messages) + 1 {
		r, err := play(t, rewrite(t, header, messages[:n], false), builtin.Registry(), replay.Options{})
		if err != nil || !r.Partial || r.Jobs < agreed {
			t.Fatalf("cut after %d messages: %+v, %v", n, r, err)
		}
		agreed = r.Jobs
	}
	if agreed != format1Jobs-1 { // the last instant may have been cut
		t.Errorf("%d jobs were compared", agreed)
	}
}

// In an epoch, what came in after another decision was an answer to the recorded one.
func TestAnEpochOfAnotherRevisionIsComparedUpToItsFirstDifference(t *testing.T) {
	t.Parallel()
	header, messages := messagesOf(t, format1Trace)
	header.Live = true
	registry := withEasyChanged(seconds(102), func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start = nil })
	r, err := play(t, rewrite(t, header, messages, true), registry, replay.Options{})
	if m, ok := errors.AsType[*replay.Mismatch](err); !ok || m.Jobs != 1 || !says(r, "Nothing after 102s") || r.Digest != format1Digest {
		t.Errorf("got %+v, %v", r, err)
	}
}

// recordOutside runs two jobs under a scheduler outside, which cannot be started again.
func recordOutside(t *testing.T) (trace.Header, []protocol.Envelope) {
	path := gridtest.Write(t, "s.yaml", `
platform: {sites: [{name: a, nodes: 1}]}
batch: {policy: mine}
external: [{name: mine, command: [sh, mine.sh]}]
jobs: [{id: A, runtime: 10}, {id: B, submit: 20, runtime: 10}]`)
	script := filepath.Join(filepath.Dir(path), "mine.sh")
	must(t, os.WriteFile(script, []byte(`printf '{}\n{"start": [{"job": "jobs!A"}]}\n{}\n{"start": [{"job": "jobs!B"}]}\n{}\n'; cat >/dev/null`), 0o666))
	run := gridtest.Run(t, gridtest.Load(t, path), engine.Options{Trace: true})
	must(t, os.Remove(script))
	header, messages := messagesOf(t, run.Trace())
	header.Revision = trace.Revision - 1
	return header, messages
}

func TestRecordedAnswersServeOnlyTheSameQuestions(t *testing.T) {
	t.Parallel()
	header, messages := recordOutside(t)
	for name, c := range map[string]struct {
		today, then string
		jobs        int
	}{
		"the same":          {"", "", 2},
		"a key was added":   {`"free":1,`, "", 2},
		"a value differs":   {`"free":1,`, `"free":2,`, 1},
		"a key was dropped": {`"free":1,`, `"free":1,"gone":1,`, 1},
	} {
		changed := slices.Clone(messages)
		i := slices.IndexFunc(changed, func(e protocol.Envelope) bool { return e.To == protocol.External && e.Time == seconds(20) })
		question, err := protocol.Open[protocol.Question](&changed[i])
		must(t, err)
		if !strings.Contains(question.Line, c.today) {
			t.Fatalf("the question is %s", question.Line)
		}
		question.Line, changed[i].Body = strings.Replace(question.Line, c.today, c.then, 1), nil

		r, err := play(t, rewrite(t, header, changed, true), builtin.Registry(), replay.Options{})
		if err != nil || r.Jobs != c.jobs || r.Summary.Jobs != 2 || says(r, "Nothing from 20s on") != (c.jobs == 1) {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

// The cases cover KOALA's runners and the network, whose messages tell of jobs too.
func TestTheCasesReplayAsIfOfAnotherRevision(t *testing.T) {
	t.Parallel()
	cases, err := filepath.Glob("../../../testdata/cases/*.yaml")
	must(t, err)
	for _, path := range cases {
		run := gridtest.Run(t, gridtest.Load(t, path), engine.Options{Trace: true})
		header, messages := messagesOf(t, run.Trace())
		header.Revision++
		r, err := play(t, rewrite(t, header, messages, true), builtin.Registry(), replay.Options{})
		if err != nil || r.Jobs != len(run.Jobs) || !reflect.DeepEqual(*r.Summary, run.Summary) {
			t.Errorf("%s: %+v, %v", path, r, err)
		}
	}
}
