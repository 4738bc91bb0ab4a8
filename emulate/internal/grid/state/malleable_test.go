package state_test

import (
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/protocol"
)

func malleable(most int) api.Request {
	r := command(protocol.Koala, 1)
	r.Spec.Request = &protocol.Request{Malleable: &protocol.Malleable{Min: 1, Max: most}}
	return r
}

// obeySuspensions has the processes that are asked to save their state do so, until none is.
func (w *world) obeySuspensions() {
	for range 5 {
		for _, m := range w.workers {
			for _, p := range m.parts {
				if p.Suspending {
					p.finish(protocol.Succeeded)
				}
			}
		}
		w.pass(grace / 100)
		w.step()
	}
}

func TestAMalleableCommandLeavesADrainedWorker(t *testing.T) {
	w := worldOf(t, "")
	stays, drained := w.addWorker("a", 2, 0), w.addWorker("a", 1, 0)
	id := w.add(malleable(3))[0]
	w.obeySuspensions()
	if len(stays.parts) != 2 || len(drained.parts) != 1 {
		t.Fatalf("the job is %+v", w.job(id))
	}
	w.apply(state.Drained{Drain: api.Drain{Target: drained.name, By: "ann"}})
	w.obeySuspensions()
	if j := w.job(id); len(stays.parts) != 2 || len(drained.parts) != 0 || len(j.Saved) == 0 || j.Failures+j.Losses > 0 {
		t.Errorf("after the drain the job is %+v", j)
	}
}

func TestAMalleableCommandFailsOnlyIfItGetsNowhere(t *testing.T) {
	for name, c := range map[string]struct {
		changes  bool
		takes    protocol.Duration
		want     protocol.State
		attempts int
	}{
		"the same state at once":      {false, protocol.Millisecond, protocol.Failed, 1001},
		"a new state at once":         {true, protocol.Millisecond, api.Running, 1011},
		"a state that lies elsewhere": {false, protocol.Second, api.Running, 1011},
	} {
		w := worldOf(t, "")
		m := w.addWorker("a", 1, 0)
		id := w.add(malleable(1))[0]
		for round := range 1010 {
			saved := &api.Blob{Inline: []byte{0}}
			if c.changes {
				saved.Inline[0] = byte(round)
			}
			for _, p := range m.parts {
				p.Result = &api.Result{Verdict: api.Verdict{State: protocol.Succeeded}, Saved: saved, Spent: protocol.Duration(round+1) * c.takes}
			}
			w.step()
			w.step()
		}
		if j := w.job(id); j.State != c.want || j.Attempt != c.attempts {
			t.Errorf("%s: the job is %s after %d attempts (%s)", name, j.State, j.Attempt, j.Reason)
		}
	}
}
