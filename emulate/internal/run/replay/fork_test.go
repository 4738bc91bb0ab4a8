package replay_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func fork(t *testing.T, path string, at protocol.Time, sets ...string) *gridtest.Output {
	t.Helper()
	recording, err := replay.Open(path, builtin.Registry())
	must(t, err)
	defer recording.Close()
	settings, err := yamldoc.ParseSettings("--set", sets)
	must(t, err)
	s, feeds, err := recording.WhatIf(settings)
	must(t, err)
	f, err := recording.Fork(s, at)
	must(t, err)
	out := t.TempDir()
	must(t, results.Prepare(out, false))
	_, err = f.Run(t.Context(), engine.Options{Out: out, Trace: true, Feeds: feeds})
	must(t, err)
	return gridtest.Read(t, out)
}

func TestEverySchedulerCanBeForkedInTheMidstOfItsWork(t *testing.T) {
	t.Parallel()
	s := gridtest.Load(t, "grid5000", "workloads.0.limit=300", "workloads.1.limit=100", "workloads.2.limit=10", "workloads.3.limit=10")
	run := gridtest.Run(t, s, engine.Options{Trace: true})
	_, recorded := messagesOf(t, run.Trace())
	at := seconds(12 * 3600)
	past := slices.IndexFunc(recorded, func(e protocol.Envelope) bool { return e.Time >= at })
	for _, set := range []string{"batch.policy=fcfs", "meta.policy=round-robin", "koala.placement=cluster-min"} {
		forked := fork(t, run.Trace(), at, set)
		_, messages := messagesOf(t, forked.Trace())
		if !reflect.DeepEqual(messages[:past], recorded[:past]) {
			t.Errorf("with %s, the messages before the fork differ", set)
		}
		if len(forked.Jobs) != len(run.Jobs) || reflect.DeepEqual(forked.Jobs, run.Jobs) {
			t.Errorf("with %s, the fork has %d of %d jobs, or the recorded future", set, len(forked.Jobs), len(run.Jobs))
		}
		if _, err := play(t, forked.Trace(), builtin.Registry(), replay.Options{}); err != nil {
			t.Errorf("with %s, the fork does not replay: %v", set, err)
		}
	}
}

func TestATraceOfAnotherRevisionCanBeForked(t *testing.T) {
	t.Parallel()
	forked := fork(t, format1Trace, seconds(102), "platform.sites.0.batch.policy=fcfs")
	if small := forked.Job(t, "small"); small.Time("starting_time") <= seconds(102) {
		t.Errorf("the small job still passes the queue: %v", small)
	}
}
