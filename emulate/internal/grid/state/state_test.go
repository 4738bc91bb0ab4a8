package state_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	// Histories make much garbage and keep almost nothing. The limit is for the other tests.
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(512 << 20)
	r := builtin.Registry()
	actors.Provide[policy.NewMeta](r, "touchy", func(policy.Options) policy.Meta { return touchy{} })
	gridtest.Main(m, r)
}

// touchy crashes on the command "poison".
type touchy struct{}

func (touchy) Choose(v *policy.MetaView) policy.MetaPlan {
	if v.Job.Command.Args[0] == "poison" {
		panic("poisoned")
	}
	return policy.MetaPlan{}
}

// planOf returns the plan of a grid with one small emulated site, and more settings.
func planOf(t *testing.T, settings string) *compile.Plan {
	t.Helper()
	s := gridtest.Parse(t, "version: 1\nplatform: {sites: [{name: emulated, nodes: 2}]}\n"+settings)
	return compile.Scenario(s, compile.Options{Standing: true})
}

func worldOf(t *testing.T, settings string) *world { return newWorld(planOf(t, settings), t.Fatalf) }

// add submits jobs, and lets the grid answer.
func (w *world) add(requests ...api.Request) []api.ID {
	ids := w.submit(&api.Submission{Nonce: fmt.Sprint(w.state.LastID()), Jobs: requests})
	w.step()
	return ids
}

// finishOn ends all processes of a worker, and lets the grid answer.
func (w *world) finishOn(m *machine, outcome protocol.State) {
	for _, p := range m.parts {
		p.finish(outcome)
	}
	w.step()
}

// expect checks a job's state, and that its site and reason together hold a text.
func (w *world) expect(id api.ID, want protocol.State, text string) {
	if j := w.job(id); j.State != want || !strings.Contains(j.Site+": "+j.Reason, text) {
		w.failf("job %v is %s at %q, because %q; want %s and %q", id, j.State, j.Site, j.Reason, want, text)
	}
}

func TestAHighPriorityOvertakesAQueueOfAnyLength(t *testing.T) {
	w := worldOf(t, "batch: {policy: conservative, depth: 8}")
	m := w.addWorker("a", 1, 0)
	ids := w.add(slices.Repeat([]api.Request{command(protocol.Meta, 1)}, 80)...)
	w.expect(ids[79], api.Queued, "further down the queue than the batch system plans")
	urgent := command(protocol.Meta, 1)
	urgent.Spec.Priority = 100
	id := w.add(urgent)[0]
	w.finishOn(m, protocol.Succeeded)
	w.expect(id, api.Running, "a")
	w.finishOn(m, protocol.Succeeded)
	w.expect(ids[1], api.Running, "a")
}

func TestAJobMovesToASiteThatIsIdle(t *testing.T) {
	w := worldOf(t, "")
	w.addWorker("a", 1, 0)
	bound := w.add(command(protocol.BatchAddress("a"), 1), command(protocol.BatchAddress("a"), 1))
	free := w.add(command(protocol.Meta, 1))[0]
	w.expect(free, api.Queued, "a")
	w.addWorker("b", 2, 0)
	w.step()
	w.expect(free, api.Running, "b")
	w.expect(bound[1], api.Queued, "a")
}

func TestAJobThatNoWorkerFitsBlocksNobody(t *testing.T) {
	w := worldOf(t, "batch: {policy: fcfs}")
	w.addWorker("a", 1, 0)
	ids := w.add(command(protocol.BatchAddress("a"), 2), command(protocol.BatchAddress("a"), 1))
	w.expect(ids[0], api.Queued, "it needs 2 nodes, and the workers have 1")
	w.expect(ids[1], api.Running, "a")
}

func TestShortJobsLeaveTheLastingWorkerToLongOnes(t *testing.T) {
	w := worldOf(t, "")
	lasting, pilot := w.addWorker("a", 1, 0), w.addWorker("a", 1, time.Minute)
	short := command(protocol.Meta, 1)
	short.Spec.Walltime = 10 * protocol.Second
	ids := w.add(short, command(protocol.Meta, 1))
	for i, m := range []*machine{pilot, lasting} {
		if got := w.job(ids[i]).Parts[0].Host; got != m.name {
			t.Errorf("job %v runs on %s, want %s", ids[i], got, m.name)
		}
	}
}

func TestTheActorsDecideOnRetriesInAnyEpoch(t *testing.T) {
	for _, to := range []protocol.Address{protocol.Meta, protocol.Koala, protocol.BatchAddress("a")} {
		w := worldOf(t, "")
		var decided []string
		w.heard = func(e *protocol.Envelope) {
			if _, ok := e.Message.(*protocol.Requeued); ok {
				decided = append(decided, e.From.Role())
			}
		}
		m := w.addWorker("a", 1, 0)
		request := command(to, 1)
		request.Spec.Retries = 2
		id := w.add(request)[0]
		w.finishOn(m, protocol.Failed)
		w.restart()
		w.finishOn(m, protocol.Failed)
		w.finishOn(m, protocol.Failed)
		w.expect(id, protocol.Failed, "it said so")
		if j := w.job(id); j.Attempt != 3 || j.ExitCode != 7 || len(decided) != 2 || decided[1] != "site" {
			t.Errorf("to %s: %d attempts, exit code %d, retries decided by %v", to, j.Attempt, j.ExitCode, decided)
		}
	}
}

func TestAJobEndsWhenItHasLostTenWorkers(t *testing.T) {
	w := worldOf(t, "")
	id := w.add(command(protocol.Meta, 1))[0]
	for i := range 10 {
		w.expect(id, api.Queued, []string{"no worker has joined", "no worker is left"}[min(i, 1)])
		m := w.addWorker("a", 1, 0)
		w.step()
		if i == 4 {
			w.beginEpoch()
		}
		w.workers = nil
		w.apply(state.Left{Worker: m.id(), Why: "was killed"})
		w.step()
	}
	w.expect(id, protocol.Killed, "it lost 10 workers")
}

func TestOnlyTheJobThatCrashesAnActorFails(t *testing.T) {
	w := worldOf(t, "meta: {policy: touchy}")
	w.addWorker("a", 4, 0)
	poison := command(protocol.Meta, 1)
	poison.Spec.Command.Args = []string{"poison"}
	ids := w.submit(&api.Submission{Nonce: "1", Jobs: []api.Request{command(protocol.Meta, 1), poison, command(protocol.Meta, 1)}})
	for played := true; played; {
		var err error
		played, err = w.play()
		if failure, crashed := err.(*clock.Failure); crashed { //nolint:errorlint // the clock returns it as it is
			w.apply(state.Crashed{Actor: failure.Actor, Time: failure.Time, Cause: failure.Cause})
			w.beginEpoch()
		}
	}
	w.drain()
	w.expect(ids[0], protocol.Succeeded, "")
	w.expect(ids[1], protocol.Failed, "it keeps crashing meta: panic: poisoned")
	w.expect(ids[2], protocol.Succeeded, "")
}

func study(name string, tasks int) *api.Submission {
	method := protocol.Method{Name: protocol.Paper, Goal: protocol.AllResults, Alpha: 0.9}
	s := &api.Submission{Nonce: name, Batch: name, Plan: &api.Plan{Application: "app", Method: method}}
	for i := range tasks {
		s.Jobs = append(s.Jobs, command(protocol.Meta, 1))
		s.Jobs[i].Name = strconv.Itoa(i)
	}
	return s
}

func TestAStudyRunsEachTaskOnceOnEachSiteThroughEpochs(t *testing.T) {
	w := worldOf(t, "")
	deciders := map[protocol.Address]bool{}
	w.heard = func(e *protocol.Envelope) { deciders[e.From] = true }
	a, _ := w.addWorker("a", 1, 0), w.addWorker("b", 1, 0)
	ids := w.submit(study("s", 3))
	w.step()
	w.finishOn(a, protocol.Succeeded)
	w.checkpoint()
	w.restart()
	w.finishOn(a, protocol.Succeeded)
	w.beginEpoch()
	w.drain()
	for _, id := range ids {
		if task := w.job(id); task.State != protocol.Succeeded || len(task.Runs) != 2 || len(task.Findings) != 2 {
			t.Errorf("task %v is %s, with the runs %v and %d results", id, task.State, task.Runs, len(task.Findings))
		}
	}
	if !deciders["classifier/app-1"] || !deciders["classifier/app-1/meta-1"] {
		t.Errorf("only these have sent messages: %v", deciders)
	}
}

func TestAFloodOfJobsKeepsItsPriorities(t *testing.T) {
	w := worldOf(t, "")
	w.addWorker("a", 1, 0)
	flood := slices.Repeat([]api.Request{command(protocol.BatchAddress("a"), 1)}, 10_000)
	flood[9_999].Spec.Priority = 1
	ids := w.add(flood...)
	w.expect(ids[9_999], api.Running, "a")
	w.expect(ids[9_998], api.Queued, "further down the queue")
}
