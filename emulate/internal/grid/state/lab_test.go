package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/protocol"
)

func machineOf(slots int, memory int64, gpus int) api.Machine {
	return api.Machine{Level: api.LevelResources, Slots: slots, Memory: memory, GPUs: gpus}
}

func needing(cores int, memory int64, gpus int) api.Request {
	r := command(protocol.Meta, 1)
	r.Spec.Needs = &protocol.Needs{Resources: protocol.Resources{Cores: cores, Memory: memory, GPUs: gpus}}
	return r
}

func of(user string, r api.Request) api.Request {
	r.Spec.Terms = &protocol.Terms{User: user}
	return r
}

func times(n int, r api.Request) []api.Request { return slices.Repeat([]api.Request{r}, n) }

func TestProcessesShareAWorkerWithGPUsOfTheirOwn(t *testing.T) {
	w := worldOf(t, "")
	old, m := w.addWorker("a", 8, 0), w.addMachine("a", machineOf(5, 100, 2), 0)
	r := needing(2, 10, 1)
	r.Spec.Nodes = 2
	ids := w.add(r, needing(1, 0, 1), needing(6, 0, 0))
	var got []string
	for _, p := range m.processes() {
		got = append(got, fmt.Sprint(p.task.Cores, p.task.Memory, p.task.GPUs))
	}
	if !slices.Equal(got, []string{"2 10 [0]", "2 10 [1]"}) || len(old.parts) > 0 {
		t.Errorf("the new worker has %q, and the old one %d processes", got, len(old.parts))
	}
	w.expect(ids[1], api.Queued, "too few cores, memory or GPUs free")
	w.expect(ids[2], api.Queued, "no available worker has 6 cores")
	w.restart()
	w.step()
	w.expect(ids[1], api.Queued, "")
	w.finishOn(m, protocol.Succeeded)
	w.expect(ids[1], api.Running, "a")
}

func TestImagesAndMPIWaitForWorkersThatHaveThem(t *testing.T) {
	w := worldOf(t, "")
	w.addMachine("a", machineOf(2, 0, 0), 0)
	image, mpi := command(protocol.Meta, 1), command(protocol.Meta, 1)
	image.Spec.Command.Image, mpi.Spec.Command.MPI = "debian", true
	ids := w.add(image, mpi)
	w.expect(ids[0], api.Queued, "--containers")
	w.expect(ids[1], api.Queued, "MPI")
	w.addMachine("b", api.Machine{Slots: 2, Containers: "docker", MPI: true}, 0)
	w.step()
	w.expect(ids[0], api.Running, "b")
	w.expect(ids[1], api.Running, "b")
}

func TestSmallJobsDoNotStarveALargeOne(t *testing.T) {
	for _, large := range []api.Request{needing(4, 0, 0), needing(1, 100, 0)} {
		w := worldOf(t, "")
		w.addMachine("a", machineOf(4, 100, 0), 0)
		w.addMachine("a", machineOf(4, 100, 0), 0)
		w.add(times(8, needing(1, 10, 0))...)
		id := w.add(large)[0]
		w.add(times(50, needing(1, 10, 0))...)
		for round := 0; round < 8 && w.job(id).State == api.Queued; round++ { // each worker ends its oldest job
			for _, m := range w.workers {
				if len(m.parts) > 0 {
					m.processes()[0].finish(protocol.Succeeded)
				}
			}
			w.step()
		}
		w.expect(id, api.Running, "a")
		w.drain()
	}
}

func TestAJobThatWaitsForAGPULeavesTheOtherCores(t *testing.T) {
	w := worldOf(t, "")
	m := w.addMachine("a", machineOf(8, 100, 1), 0)
	w.add(times(20, needing(1, 0, 1))...)
	w.add(times(20, command(protocol.Meta, 1))...)
	if len(m.parts) != 7 {
		t.Errorf("%d jobs run, want one on the GPU and 6 beside the core that is kept for the next", len(m.parts))
	}
}

func TestPriorityHoldsAmongJobsThatWaitForMemory(t *testing.T) {
	w := worldOf(t, "")
	m := w.addMachine("a", machineOf(4, 100, 0), 0)
	w.add(times(600, needing(1, 60, 0))...)
	urgent := needing(1, 60, 0)
	urgent.Spec.Priority = 1
	id := w.add(urgent)[0]
	w.finishOn(m, protocol.Succeeded)
	w.expect(id, api.Running, "a")
}

func TestFairShareOutlivesARestart(t *testing.T) {
	for _, r := range []api.Request{needing(2, 0, 0), needing(1, 60, 0)} {
		w := worldOf(t, "batch: {order: multifactor, multifactor: {weights: {fair_share: 1000}}}")
		m := w.addMachine("a", machineOf(2, 100, 0), 0)
		w.add(of("ann", r))
		for range 10 {
			w.pass(5 * time.Second)
			w.step()
		}
		w.finishOn(m, protocol.Succeeded)
		w.checkpoint()
		w.restart()
		w.add(of("carl", r))
		ann, bob := w.add(times(5, of("ann", r))...), w.add(of("bob", r))
		w.finishOn(m, protocol.Succeeded)
		w.expect(bob[0], api.Running, "a")
		w.expect(ann[0], api.Queued, "")
	}
}

func TestALimitCountsTheCoresOfCommands(t *testing.T) {
	w := worldOf(t, "batch: {limits: [{per: user, cores: 3}]}")
	w.addMachine("a", machineOf(8, 100, 0), 0)
	ids := w.add(of("ann", needing(2, 0, 0)), of("ann", needing(2, 0, 0)), of("bob", needing(2, 0, 0)))
	w.expect(ids[1], api.Queued, "user ann")
	w.expect(ids[2], api.Running, "a")
}

func TestAJobGoesWhereItsInputIsCached(t *testing.T) {
	w := worldOf(t, "")
	w.addWorker("a", 1, 0)
	r := command(protocol.Meta, 1)
	r.Inputs = []api.Blob{{Size: 200 << 20, Chunks: []string{"atlas"}}}
	w.addWorker("b", 1, 0).cached = []string{r.Inputs[0].Key()}
	w.step()
	ids := w.add(r, r)
	w.expect(ids[0], api.Running, "b")
	w.expect(ids[1], api.Running, "a")
}

func TestAPipelineOutlivesRestartsAndCheckpoints(t *testing.T) {
	w := worldOf(t, "")
	a, b := w.addWorker("a", 1, 0), w.addWorker("b", 1, 0)
	first := command(protocol.Meta, 1)
	first.Spec.Command.Outputs = []string{"out"}
	after := func(ds ...api.Dependency) api.Request {
		r := command(protocol.Meta, 1)
		r.After = ds
		return r
	}
	ids := w.add(first, first,
		after(api.Dependency{Earlier: 1, Inputs: true}, api.Dependency{Earlier: 2, Any: true}),
		after(api.Dependency{Earlier: 2}), after(api.Dependency{Earlier: 4}))
	w.finishOn(a, protocol.Succeeded)
	w.checkpoint()
	w.restart()
	w.step()
	w.expect(ids[2], api.Queued, "it waits for job 2 to end")
	w.finishOn(b, protocol.Failed)
	w.expect(ids[3], protocol.Killed, "it needed job 2 to succeed")
	w.expect(ids[4], protocol.Killed, "it needed job 4 to succeed")
	if inputs := a.processes()[0].task.Inputs; len(inputs) != 1 || string(inputs[0].Inline) != "1" {
		t.Errorf("job 3 has the inputs %v", inputs)
	}
	w.checkpoint()
	if w.state.Job(ids[0]) != nil {
		t.Errorf("job 1 stays in memory, though nothing waits for it")
	}
}

// runBatch runs jobs to their ends. Each process on a broken worker fails at once with
// an exit code, and the others take a few rounds. It counts the failures.
func (w *world) runBatch(jobs []api.Request, code int, broken ...*machine) (failures int) {
	w.submit(&api.Submission{Nonce: fmt.Sprint(w.state.LastID()), Batch: fmt.Sprint("batch", w.state.LastID()), Jobs: jobs})
	for round := 1; w.status().Queued+w.status().Running > 0; round++ {
		if round > 1000 {
			w.failf("the batch does not end: %+v", w.status())
		}
		w.step()
		for _, m := range w.workers {
			for _, p := range m.parts {
				if slices.Contains(broken, m) {
					p.finish(protocol.Failed)
					p.Result.Verdict.ExitCode = code
					failures++
				} else if round%2 == 0 {
					p.finish(protocol.Succeeded)
				}
			}
		}
	}
	return failures
}

func (w *world) setAside() (hosts []string) {
	for _, worker := range w.status().Workers {
		if worker.SetAside && strings.Contains(worker.Unavailable, "succeed elsewhere") {
			hosts = append(hosts, worker.Host)
		}
	}
	return hosts
}

func TestABrokenWorkerDoesNotEatABatch(t *testing.T) {
	for _, c := range []struct {
		site          string
		retries, code int
	}{{"b", 1, 1}, {"a", 1, 1}, {"b", 0, api.ExitNotFound}, {"b", 0, 1}} {
		w := worldOf(t, "")
		broken, r := w.addWorker(c.site, 2, 0), command(protocol.Meta, 1)
		w.addWorker("a", 2, 0)
		r.Spec.Retries = c.retries
		failures := w.runBatch(times(60, r), c.code, broken)
		for id := range w.state.LastID() {
			w.expect(id+1, protocol.Succeeded, "a")
		}
		if failures > 10 || !slices.Equal(w.setAside(), []string{broken.name}) {
			t.Errorf("%+v: after %d failures, these are set aside: %v", c, failures, w.setAside())
		}
		for range 13 {
			w.pass(5 * time.Second)
			w.step()
		}
		w.add(times(4, r)...)
		if len(broken.parts) != 2 {
			t.Errorf("%+v: a minute later the worker has %d jobs", c, len(broken.parts))
		}
	}
}

func TestJobsThatFailEverywhereBlameNobody(t *testing.T) {
	w := worldOf(t, "")
	w.heard = func(e *protocol.Envelope) {
		if e.From == protocol.Health {
			t.Errorf("health says %+v", e.Message)
		}
	}
	w.addWorker("a", 2, 0)
	w.addWorker("b", 2, 0)
	if failures := w.runBatch(times(20, command(protocol.Meta, 1)), api.ExitNotFound, w.workers...); failures != 40 {
		t.Errorf("20 jobs failed %d times, want once on each worker", failures)
	}
	if j := w.job(1); j.State != protocol.Failed || j.ExitCode != api.ExitNotFound {
		t.Errorf("job 1 is %s with the code %d", j.State, j.ExitCode)
	}
}

func TestAFailureOnASoundWorkerIsFinal(t *testing.T) {
	w := worldOf(t, "")
	w.addWorker("a", 1, 0)
	w.addWorker("b", 1, 0)
	w.runBatch(times(2, command(protocol.Meta, 1)), 0)
	if failures := w.runBatch(times(2, command(protocol.Meta, 1)), 1, w.workers...); failures != 2 {
		t.Errorf("2 jobs without retries failed %d times", failures)
	}
}

func TestADrainOutlivesARestartAndARequeuedJobMoves(t *testing.T) {
	w := worldOf(t, "")
	a, _ := w.addWorker("a", 2, 0), w.addWorker("b", 1, 0)
	id := w.add(command(protocol.Meta, 1))[0]
	w.apply(state.Drained{Drain: api.Drain{Target: "a", By: "ann"}})
	w.checkpoint()
	w.restart()
	waiting := w.add(command(protocol.BatchAddress("a"), 1))[0]
	w.expect(waiting, api.Queued, "ann has drained a")
	w.expect(id, api.Running, "a")
	w.apply(state.Restarted{Jobs: []api.ID{id}, By: "ann"})
	w.step()
	w.finishOn(a, protocol.Failed)
	w.expect(id, api.Running, "b")
	w.apply(state.Drained{Drain: api.Drain{Target: "a", Undo: true}})
	w.step()
	w.expect(waiting, api.Running, "a")
}
