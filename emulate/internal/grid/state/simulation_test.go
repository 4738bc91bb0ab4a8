package state_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

var onlySeed = flag.Int("history", -1, "simulate only the history with this seed, and print its messages")

// A history is a random life of a grid: of users and workers, of lost, repeated and
// overtaken messages, of kills and of new epochs.
type history struct {
	*world
	*rand.Rand
	// submissions are repeated until they are acknowledged, and at random afterwards.
	submissions  []*api.Submission
	acknowledged map[string][]api.ID
	// stale are reports that are still on their way, though the worker has sent others.
	stale []state.Reported
	// harmed says that a job was cancelled or a process failed, so not all need succeed.
	harmed map[api.ID]bool
}

func TestEveryJobGetsOneResult(t *testing.T) {
	var plans []*compile.Plan
	for _, settings := range []string{
		"batch: {policy: easy}",
		"batch: {policy: conservative, depth: 2}\nmeta: {policy: round-robin}",
		"batch: {policy: fcfs, depth: 1}\nkoala: {favour: waiting}",
		"batch: {policy: easy, order: multifactor, place: best-fit}",
		"batch: {policy: slurm}",
		"batch: {policy: conservative, reserve: nodes}\ncontrol: {latency: 200ms}",
	} {
		plans = append(plans, planOf(t, settings))
	}
	histories := 10_000
	if testing.Short() {
		histories = 400
	}
	for first, plan := range plans {
		t.Run(strconv.Itoa(first), func(t *testing.T) {
			t.Parallel()
			for seed := first; seed < histories; seed += len(plans) {
				if *onlySeed < 0 || seed == *onlySeed {
					simulate(t, plan, seed)
				}
			}
		})
	}
}

func simulate(t *testing.T, plan *compile.Plan, seed int) {
	failf := func(format string, args ...any) {
		t.Fatalf("with -history %d: %s", seed, fmt.Sprintf(format, args...))
	}
	h := &history{world: newWorld(plan, failf), Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	h.acknowledged, h.harmed = map[string][]api.ID{}, map[api.ID]bool{}
	if *onlySeed >= 0 {
		h.heard = func(e *protocol.Envelope) { t.Logf("%v %s > %s %s %+v", e.Time, e.From, e.To, e.Kind, e.Message) }
	}
	h.addMachine("a", h.machine(), 0)
	for range 80 {
		h.act()
	}
	h.heal()
	h.drain()
	h.check()
}

func (h *history) act() {
	switch n := h.IntN(100); {
	case n < 8:
		h.submissions = append(h.submissions, h.submission())
		h.send(h.submissions[len(h.submissions)-1])
	case n < 11 && h.submissions != nil:
		h.send(h.submissions[h.IntN(len(h.submissions))])
	case n < 14:
		h.cancelOne()
	case n < 15:
		h.apply(state.Restarted{Jobs: []api.ID{api.ID(h.IntN(1 + int(h.state.LastID())))}, By: "ann"})
	case n < 17:
		h.apply(state.Drained{Drain: api.Drain{Target: h.site(), By: "ann", Undo: h.IntN(3) > 0}})
	case n < 40:
		_, err := h.play()
		h.must(err)
	case n < 45:
		h.pass([]time.Duration{time.Second, time.Second, 10 * time.Second, 2 * grace}[h.IntN(4)])
	case n < 47:
		h.commit()
	case n < 49:
		h.checkpoint()
	case n < 52:
		h.restart()
	case n < 54:
		h.beginEpoch()
	case n < 58 && len(h.workers) < 4:
		h.addMachine(h.site(), h.machine(), []time.Duration{0, 0, 30 * time.Second}[h.IntN(3)])
	case n < 62 && h.stale != nil:
		h.call(h.stale[h.IntN(len(h.stale))]) // its answer is lost
	case len(h.workers) > 0:
		h.actAsWorker(h.IntN(len(h.workers)))
	}
}

// machine returns that of a worker, which may be of the first release.
func (h *history) machine() api.Machine {
	if h.IntN(3) == 0 {
		return api.Machine{Slots: 1 + h.IntN(2)}
	}
	return api.Machine{Level: api.LevelResources, Slots: 1 + h.IntN(4), Memory: 1 + h.Int64N(4), GPUs: h.IntN(3), Features: []string{"f"}[:h.IntN(2)]}
}

func (h *history) site() string { return []string{"a", "b"}[h.IntN(2)] }

func (h *history) actAsWorker(i int) {
	m := h.workers[i]
	switch n := h.IntN(40); {
	case n == 0: // it dies in silence
		h.workers = slices.Delete(h.workers, i, i+1)
	case n == 1:
		h.workers = slices.Delete(h.workers, i, i+1)
		h.apply(state.Left{Worker: m.id(), Why: "was killed"})
	case n < 5:
		h.stale = append(h.stale, h.report(m))
	case n < 20 && len(m.parts) > 0:
		p, outcome := m.processes()[h.IntN(len(m.parts))], protocol.Succeeded
		if h.IntN(4) == 0 {
			outcome, h.harmed[p.ID.Job] = protocol.Failed, true
		}
		p.finish(outcome)
		if outcome == protocol.Failed && h.IntN(2) == 0 {
			p.Result.Verdict.ExitCode = api.ExitNotFound
		}
		m.cached = []string{strconv.Itoa(h.IntN(3))}
		// One rank may end for good while the others save their state, which fails the job.
		h.harmed[p.ID.Job] = h.harmed[p.ID.Job] || p.task.Malleable
		h.sync(m)
	default:
		h.sync(m)
	}
}

func (h *history) submission() *api.Submission {
	s := &api.Submission{Nonce: strconv.Itoa(len(h.submissions) + 1)}
	if h.IntN(6) == 0 {
		method := protocol.Method{Name: protocol.Informed, Goal: protocol.AllResults, Alpha: 0.9, Parts: protocol.DefaultParts()}
		method.Parts.Audit, method.Parts.Repeats = 1, 1
		if h.IntN(2) == 0 {
			method.Name, method.Goal = []string{protocol.Informed, protocol.Paper}[h.IntN(2)], protocol.OneResult
		}
		s.Batch, s.Plan = "study"+s.Nonce, &api.Plan{Application: "app", Method: method, Wave: 2}
	}
	if s.Plan == nil && h.IntN(2) == 0 {
		s.Batch = "batch" + s.Nonce
	}
	for range 1 + h.IntN(3) {
		r := command(protocol.Meta, 1)
		if s.Plan == nil {
			r = h.request()
			r.After = h.dependencies(len(s.Jobs))
		}
		s.Jobs = append(s.Jobs, r)
	}
	return s
}

// dependencies returns some on any jobs so far, or on the earlier requests of a submission.
func (h *history) dependencies(earlier int) (after []api.Dependency) {
	for h.IntN(4) == 0 {
		d := api.Dependency{Any: h.IntN(3) == 0, Earlier: h.IntN(earlier + 1)}
		d.Inputs = !d.Any
		if d.Earlier == 0 {
			h.commit() // a user knows only of jobs that are stored
			d.Job = api.ID(h.IntN(1 + int(h.state.LastID())))
		}
		if d.Job != 0 || d.Earlier != 0 {
			after = append(after, d)
		}
	}
	return after
}

func (h *history) request() api.Request {
	r := command([]protocol.Address{protocol.Meta, protocol.Meta, protocol.BatchAddress(h.site()), protocol.Koala}[h.IntN(4)], 1+h.IntN(2))
	r.Spec.Retries, r.Spec.Priority = h.IntN(2), h.IntN(3)
	r.Spec.Command.Outputs, r.Spec.Terms = []string{"out"}, &protocol.Terms{User: []string{"ann", "bob"}[h.IntN(2)]}
	r.Spec.Walltime = []protocol.Duration{0, 10 * protocol.Second}[h.IntN(2)]
	switch n := h.IntN(6); {
	case n == 0:
		r.Spec.Command, r.Spec.Walltime, r.Spec.Runtime = nil, 0, 3*protocol.Second
		if r.Spec.To.Role() == "batch" {
			r.Spec.To = protocol.BatchAddress("emulated")
		}
	case n == 1:
		r.Spec.Submit = protocol.Time(2 * protocol.Second)
	case r.Spec.To != protocol.Koala && n < 4:
		each := protocol.Resources{Cores: 1 + h.IntN(2), Memory: h.Int64N(3), GPUs: h.IntN(2)}
		r.Spec.Needs = &protocol.Needs{Resources: each, Features: []string{"f"}[:h.IntN(2)]}
	case r.Spec.To != protocol.Koala:
	case n < 4:
		r.Spec.Nodes, r.Spec.Request = 2, &protocol.Request{Components: []protocol.Component{{Nodes: 1}, {Nodes: 1}}}
	case n == 4:
		r.Spec.Nodes, r.Spec.Request = 1, &protocol.Request{Malleable: &protocol.Malleable{Min: 1, Max: 3}}
	}
	return r
}

// send submits, and half of the time the grid gets as far as to answer.
func (h *history) send(s *api.Submission) {
	ids := h.submit(s)
	if earlier := h.acknowledged[s.Nonce]; earlier != nil && !slices.Equal(ids, earlier) {
		h.failf("submission %s made the jobs %v, and now %v", s.Nonce, earlier, ids)
	}
	if ids != nil && h.IntN(2) == 0 {
		h.commit()
		h.acknowledged[s.Nonce] = ids
	}
}

func (h *history) cancelOne() {
	if last := h.state.LastID(); last > 0 {
		id := api.ID(1 + h.IntN(int(last)))
		h.apply(state.Cancelled{Jobs: []api.ID{id}, By: "ann"})
		h.harmed[id] = true
	}
}

// heal gives both sites lasting workers, ends the pilots, and has the users insist.
func (h *history) heal() {
	h.workers = slices.DeleteFunc(h.workers, func(m *machine) bool { return m.expires != 0 })
	for _, site := range []string{"a", "b"} {
		h.addMachine(site, api.Machine{Level: api.LevelResources, Slots: 4, Memory: 4, GPUs: 2, Features: []string{"f"}}, 0)
		h.apply(state.Drained{Drain: api.Drain{Target: site, Undo: true}})
	}
	for _, s := range h.submissions {
		h.acknowledged[s.Nonce] = h.submit(s)
	}
}

func (h *history) check() {
	h.commit()
	for id := api.ID(1); id <= h.state.LastID(); id++ {
		j := h.results[id]
		switch {
		case j == nil:
			h.failf("job %v has no result", id)
		case h.checkDependencies(j):
		case j.Failures > j.Spec.Retries:
			h.failf("job %v used %d retries of %d", id, j.Failures, j.Spec.Retries)
		case j.State == protocol.Succeeded && j.Real() && !j.IsTask():
			if len(j.Parts) < j.Spec.Nodes || slices.ContainsFunc(j.Parts, func(p api.Part) bool { return p.Result == nil }) {
				h.failf("job %v has succeeded with the parts %+v", id, j.Parts)
			}
		case j.State != protocol.Succeeded && j.Task == 0 && !h.harmed[id] && !slices.ContainsFunc(j.Runs, func(run api.ID) bool { return h.harmed[run] }):
			h.failf("nothing harmed job %v, and it is %s because %s", id, j.State, j.Reason)
		}
	}
	// The actors have let go of all jobs, so each site can still run one on all its slots.
	for _, site := range []string{"a", "b"} {
		slots := 0
		for _, m := range h.workers {
			if m.site == site {
				slots += m.slots
			}
		}
		h.submit(&api.Submission{Nonce: site, Jobs: []api.Request{command(protocol.BatchAddress(site), slots)}})
	}
	h.drain()
}

// checkDependencies reports whether a job was right not to run, since one that it needed failed.
func (h *history) checkDependencies(j *api.Job) (doomed bool) {
	for _, d := range j.After {
		other := h.results[d.Job]
		doomed = doomed || !d.Any && other.State != protocol.Succeeded
		if j.Attempt == 0 {
			continue
		}
		if doomed || j.Started != 0 && j.Started < other.Finished {
			h.failf("job %v has run at %v, and job %v is %s since %v", j.ID, j.Started, other.ID, other.State, other.Finished)
		}
		received := slices.ContainsFunc(j.Received, func(r api.Received) bool { return string(r.Bundle.Inline) == other.ID.String() })
		if d.Inputs && other.Real() && other.Study == 0 && !received {
			h.failf("job %v has run without the outputs of job %v", j.ID, other.ID)
		}
	}
	return doomed
}
