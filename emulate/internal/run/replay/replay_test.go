package replay_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	registry := builtin.Registry()
	provideMortal(registry)
	gridtest.Main(m, registry)
}

func TestCommands(t *testing.T) { gridtest.Scripts(t, "testdata") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// record runs a scenario that has jobs for every scheduler.
func record(t *testing.T, sets ...string) *gridtest.Output {
	return gridtest.Run(t, gridtest.Load(t, format1Scenario, sets...), engine.Options{Trace: true})
}

func play(t *testing.T, path string, registry *actors.Registry, o replay.Options) (*replay.Result, error) {
	t.Helper()
	recording, err := replay.Open(path, registry)
	must(t, err)
	defer recording.Close()
	player, err := recording.Start(o)
	must(t, err)
	return player.Close(player.Run(t.Context(), protocol.Never))
}

func messagesOf(t *testing.T, path string) (header trace.Header, messages []protocol.Envelope) {
	r, err := trace.Open(path)
	must(t, err)
	defer r.Close()
	for e, err := range r.Messages(0) {
		must(t, err)
		messages = append(messages, *e)
	}
	return r.Header, messages
}

// rewrite writes a trace. Unless it is whole, it lacks its footer.
func rewrite(t *testing.T, header trace.Header, messages []protocol.Envelope, whole bool) string {
	path := filepath.Join(t.TempDir(), trace.File)
	w, err := trace.Create(path, header)
	must(t, err)
	must(t, errors.Join(w.Observe(messages), w.Flush()))
	info, err := os.Stat(path)
	must(t, errors.Join(err, w.Close(nil)))
	if !whole {
		must(t, os.Truncate(path, info.Size()))
	}
	return path
}

func TestAReplayWritesTheSameFiles(t *testing.T) {
	t.Parallel()
	cases, err := filepath.Glob("../../../testdata/cases/*.yaml")
	must(t, err)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	runs := []*gridtest.Output{record(t), record(t, "control.latency=1s")}
	for _, path := range cases {
		runs = append(runs, gridtest.Run(t, gridtest.Load(t, path), engine.Options{Trace: true}))
	}
	for _, run := range runs {
		out := t.TempDir()
		result, err := emulate.Replay(t.Context(), builtin.Registry(), run.Trace(), out)
		if err != nil || result.Digest != run.Summary.Digest {
			t.Fatalf("%s: %+v, %v", run.Summary.Scenario, result, err)
		}
		files, err := os.ReadDir(run.Dir)
		must(t, err)
		for _, file := range files {
			want, _ := os.ReadFile(filepath.Join(run.Dir, file.Name()))
			got, err := os.ReadFile(filepath.Join(out, file.Name()))
			if err != nil || file.Name() != results.RuntimeFile && !bytes.Equal(got, want) {
				t.Errorf("%s: %s is not the same: %v", run.Summary.Scenario, file.Name(), err)
			}
		}
	}
}

func TestEveryActorReplaysAlone(t *testing.T) {
	t.Parallel()
	for _, run := range []*gridtest.Output{record(t), record(t, "control.latency=1s")} {
		_, messages := messagesOf(t, run.Trace())
		for _, spawn := range slices.DeleteFunc(slices.Clone(messages), func(e protocol.Envelope) bool { return !e.Spawn }) {
			a := spawn.To
			own := slices.DeleteFunc(slices.Clone(messages), func(e protocol.Envelope) bool { return e.From != a && e.To != a })
			if r, err := play(t, run.Trace(), builtin.Registry(), replay.Options{Actor: a}); err != nil || r.Messages != int64(len(own)) {
				t.Errorf("%s: %d of %d messages agree: %v", a, r.Messages, len(own), err)
			}
		}
	}
}

// A tampered policy changes the plan of another at one instant.
type tampered struct {
	policy.Batch
	at     protocol.Time
	change func(*policy.BatchView, *policy.BatchPlan)
}

func (p tampered) Decide(v *policy.BatchView) policy.BatchPlan {
	plan := p.Batch.Decide(v)
	if v.Now == p.at {
		p.change(v, &plan)
	}
	return plan
}

func withEasyChanged(at protocol.Time, change func(*policy.BatchView, *policy.BatchPlan)) *actors.Registry {
	r := builtin.Registry()
	easy, _ := actors.Lookup[policy.NewBatch](r, "easy")
	actors.Provide[policy.NewBatch](r, "easy", func(o policy.BatchOptions) policy.Batch { return tampered{easy(o), at, change} })
	return r
}

func TestAChangedDecisionIsPointedAt(t *testing.T) {
	t.Parallel()
	run := record(t)
	_, messages := messagesOf(t, run.Trace())
	for name, c := range map[string]struct {
		seconds protocol.Duration
		change  func(*policy.BatchView, *policy.BatchPlan)
		// was and kind are the kinds of the recorded and the new message, and row is in the report.
		was, kind, row string
	}{
		"other nodes": {100, func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start[0].Nodes = protocol.NodeRange(1, 3) },
			"start", "start", "* runs[0].nodes 0-2 1-3"},
		"no backfilling": {102, func(_ *policy.BatchView, p *policy.BatchPlan) { p.Start = nil },
			"start", "", "* time 102s no such message"},
		"one more reason": {122, func(v *policy.BatchView, p *policy.BatchPlan) { p.Wait = []policy.Wait{{Job: v.Queue[0], Why: "rain"}} },
			"ended", "waiting", "* jobs[0].why - rain"},
	} {
		at := protocol.Time(c.seconds * protocol.Second)
		registry := withEasyChanged(at, c.change)
		index := slices.IndexFunc(messages, func(e protocol.Envelope) bool { return e.Time == at && e.From == "batch/a" && e.Kind == c.was })
		for _, actor := range []protocol.Address{"", "batch/a"} {
			_, err := play(t, run.Trace(), registry, replay.Options{Actor: actor})
			d, ok := errors.AsType[*replay.Difference](err)
			if !ok || d.Sides[0] == nil || d.Sides[0].Compare(&messages[index]) != 0 || actor == "" && d.Agreed != int64(index) {
				t.Fatalf("%s, running %q: %v, want message %d", name, actor, err, index+1)
			}
			if is := d.Sides[1]; (is == nil) != (c.kind == "") || is != nil && is.Kind != c.kind {
				t.Errorf("%s: the new message is %+v", name, is)
			}
			if cause := d.Causes[len(d.Causes)-1]; cause.Time != at || cause.To != "batch/a" {
				t.Errorf("%s: its last cause is %+v", name, cause)
			}
		}
		_, err := emulate.Replay(t.Context(), registry, run.Trace(), "")
		if err == nil || !strings.Contains(strings.Join(strings.Fields(err.Error()), " "), c.row) {
			t.Errorf("%s: %q is not in %v", name, c.row, err)
		}
		if _, err := play(t, run.Trace(), registry, replay.Options{Actor: "site/a"}); err != nil {
			t.Errorf("%s: the site, which is not at fault: %v", name, err)
		}
	}
}

func TestNoMessageOfAnActorEscapesTheCheck(t *testing.T) {
	t.Parallel()
	header, messages := messagesOf(t, record(t).Trace())
	for i, e := range messages {
		if e.From.Outside() {
			continue
		}
		_, err := play(t, rewrite(t, header, slices.Delete(slices.Clone(messages), i, i+1), true), builtin.Registry(), replay.Options{})
		if d, ok := errors.AsType[*replay.Difference](err); !ok || d.Agreed != int64(i) || d.Sides[1] == nil || d.Sides[1].Compare(&e) != 0 {
			t.Fatalf("without message %d, the replay gives %v", i+1, err)
		}
	}
}

func TestATraceCutAfterAnyMessageReplaysAsFarAsItGoes(t *testing.T) {
	t.Parallel()
	header, messages := messagesOf(t, record(t).Trace())
	for n := range len(messages) + 1 {
		path := rewrite(t, header, messages[:n], false)
		r, err := play(t, path, builtin.Registry(), replay.Options{})
		if err != nil || r.Messages != int64(n) || !r.Partial || !strings.Contains(r.Note, "cut short") {
			t.Fatalf("cut after %d messages: %+v, %v", n, r, err)
		}
		if n > 20 {
			if _, err := play(t, path, builtin.Registry(), replay.Options{Actor: "batch/a"}); err != nil {
				t.Fatalf("cut after %d messages, one actor: %v", n, err)
			}
		}
	}
}

func TestASegmentOfAStandingGridEndsWhereItsRecordDoes(t *testing.T) {
	t.Parallel()
	header, messages := messagesOf(t, record(t).Trace())
	header.Live = true
	n := slices.IndexFunc(messages, func(e protocol.Envelope) bool { return e.Time > protocol.Time(105*protocol.Second) })
	r, err := play(t, rewrite(t, header, messages[:n], true), builtin.Registry(), replay.Options{})
	if err != nil || r.Messages != int64(n) || r.Unfinished != 5 || r.Note != "" {
		t.Errorf("got %+v, %v", r, err)
	}
}
