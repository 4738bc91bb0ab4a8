package state_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// A slurmHistory is a random life of a stand-in for Slurm: of its user, its scripts and its
// faults, of kills and of new epochs, which may come in the middle of an instant.
type slurmHistory struct {
	*world
	*rand.Rand
	nonces int
	// scripts has the processes that are alive, and says of each whether it was told to stop.
	scripts map[state.ScriptID]bool
	// changed has the jobs that were held, updated or requeued, after which a dependency
	// or a throttle may have come too late for them.
	changed map[standin.ID]bool
}

func TestTheStandInKeepsItsBooks(t *testing.T) {
	const (
		shared = "platform: {sites: [{name: a, nodes: 2, cores: 2}]}\n"
		load   = "\njobs: [{id: A, to: a, nodes: 1, runtime: 20s, retries: 1}, {id: B, to: a, nodes: 2, runtime: 5s, submit: 3s}]"
	)
	histories := 1000
	if testing.Short() {
		histories = 200
	}
	scenarios := []string{
		shared + "batch: {policy: slurm, slurm: {delay: 0s, requeue_delay: 2s}}" + load,
		shared + "batch: {policy: slurm, order: multifactor, slurm: {requeue_delay: 0s}, limits: [{per: user, submitted: 6}]}",
		shared + "batch: {policy: easy, depth: 2}" + load + "\nevents: [{at: 4s, preempt: '*'}]",
		"platform: {sites: [{name: a, nodes: 3}]}\nbatch: {policy: conservative}" + load,
	}
	for first, text := range scenarios {
		t.Run(strconv.Itoa(first), func(t *testing.T) {
			t.Parallel()
			s := gridtest.Parse(t, text)
			plan, grid := compile.Scenario(s, compile.Options{Standing: true}), slurmsite.New(s, standin.Owner{User: "ann"})
			for seed := first; seed < histories; seed += len(scenarios) {
				if *onlySeed < 0 || seed == *onlySeed {
					simulateSlurm(t, plan, grid, seed)
				}
			}
		})
	}
}

func simulateSlurm(t *testing.T, plan *compile.Plan, grid *slurmsite.Grid, seed int) {
	h := &slurmHistory{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), scripts: map[state.ScriptID]bool{}, changed: map[standin.ID]bool{}}
	h.world = newWorld(plan, func(format string, args ...any) {
		t.Fatalf("with -history %d: %s", seed, fmt.Sprintf(format, args...))
	})
	h.standIn, h.ordered = grid, h.obey
	h.restart()
	busy := true
	h.heard = func(e *protocol.Envelope) {
		if *onlySeed >= 0 {
			t.Logf("%v %s > %s %s %+v", e.Time, e.From, e.To, e.Kind, e.Message)
		}
		if busy && h.IntN(20) == 0 {
			h.actAsUser()
		}
	}
	for range 100 {
		h.act()
		h.checkBooks()
	}
	busy = false
	h.finishAll()
	// The actors have let go of all jobs, so one can have all the nodes.
	h.sbatch(standin.Submission{Request: standin.Request{Shape: standin.Shape{Nodes: len(grid.Sites[0].Describe().Nodes), Exclusive: true}}})
	h.finishAll()
	if last := h.job(h.state.LastID()); last.State != protocol.Succeeded && last.Attempt == 0 {
		h.failf("a job for all the nodes is %s because %s", last.State, last.Reason)
	}
}

func (h *slurmHistory) actAsUser() {
	switch n := h.IntN(22); {
	case n < 6:
		h.sbatch(h.submission())
	case n < 14:
		h.control(h.request(), h.ref())
	case n < 15:
		h.apply(state.Cancelled{Jobs: []api.ID{api.ID(h.ref().ID)}, By: "ann"})
	case n < 20 && len(h.scripts) > 0:
		h.exit(h.alive()[h.IntN(len(h.scripts))], standin.Exit{Code: h.IntN(3) / 2})
	default:
		start := state.StepStarts{StepStart: &standin.StepStart{Job: h.ref().ID}, Answer: new(standin.StepStarted)}
		h.apply(start)
		if h.IntN(2) == 0 {
			h.apply(state.StepEnded{StepEnd: &standin.StepEnd{Step: start.Answer.Step}})
		}
	}
}

func (h *slurmHistory) act() {
	h.apply(state.Advanced{To: min(protocol.Time(h.now-h.began), h.nextInstant())})
	switch n := h.IntN(100); {
	case n < 42:
		h.actAsUser()
	case n < 48:
		faults := []string{scenario.JobLosesNode, scenario.JobIsPreempted, scenario.JobTimesOut, scenario.JobLacksMemory}
		jobs := []string{"*", "x", fmt.Sprint(h.ref().ID), fmt.Sprint(standin.FirstBackground)}[h.IntN(4)]
		h.inject(&protocol.Trouble{Fault: faults[h.IntN(4)], Jobs: jobs, For: 3 * protocol.Second})
	case n < 50:
		h.checkpoint()
	case n < 51:
		clear(h.scripts)
		h.restart()
	case n < 52:
		h.beginEpoch()
	case n < 64:
		h.pass([]time.Duration{time.Second, time.Second, 3 * time.Second, 6 * time.Minute}[h.IntN(4)])
	case n < 72:
		h.settle()
	default:
		_, err := h.play()
		h.must(err)
	}
}

func (h *slurmHistory) nextInstant() protocol.Time {
	next, _ := h.session.Next()
	return next
}

func (h *slurmHistory) inject(m *protocol.Trouble) {
	h.session.Input(max(h.session.Now()+1, min(protocol.Time(h.now-h.began), h.nextInstant())), protocol.Operator, protocol.Record, m)
}

func (h *slurmHistory) ref() standin.Ref {
	last := int(h.state.LastID())
	return standin.Ref{ID: standin.ID(max(last-h.IntN(8), 0))}
}

func (h *slurmHistory) dependencies() (after standin.Dependencies) {
	kinds := []standin.DependencyKind{standin.After, standin.AfterAny, standin.AfterOK, standin.AfterNotOK, standin.AfterCorr, standin.Singleton}
	for h.IntN(3) == 0 {
		after.List = append(after.List, standin.Dependency{Kind: kinds[h.IntN(len(kinds))], Job: h.ref()})
	}
	after.Any = h.IntN(4) == 0
	return after
}

func (h *slurmHistory) submission() standin.Submission {
	r := standin.Request{
		Name: []string{"x", "y"}[h.IntN(2)], Shape: standin.Shape{Tasks: 1 + h.IntN(3)}, After: h.dependencies(),
		Held: h.IntN(8) == 0, KillIfInvalid: h.IntN(3) == 0, Requeue: new(h.IntN(4) > 0), Throttle: h.IntN(2),
		Limit: protocol.Duration(h.IntN(2)) * protocol.Minute, Begin: standin.Moment{In: protocol.Duration(h.IntN(5)/4) * protocol.Second},
		Warning: &standin.Warning{Signal: 10, Before: 58 * protocol.Second, Batch: true},
	}
	switch h.IntN(8) {
	case 0, 1:
		r.Emulated = &standin.Emulated{Runtime: protocol.Duration(h.IntN(3)) * protocol.Second, ExitCode: h.IntN(2)}
	case 2:
		r.Interactive = true
	}
	return standin.Submission{Request: r, Array: [][]int{nil, nil, {0, 1, 2}}[h.IntN(3)]}
}

func (h *slurmHistory) sbatch(s standin.Submission) {
	h.nonces++
	draft, refusal := h.state.CheckSlurm(&s)
	if refusal == nil {
		h.apply(state.SlurmSubmitted{Nonce: strconv.Itoa(h.nonces), Draft: draft})
	}
}

func (h *slurmHistory) request() standin.Control {
	actions := []standin.Action{standin.Cancel, standin.Signal, standin.Hold, standin.Release, standin.Requeue, standin.RequeueHold, standin.Update}
	changes := []standin.Changes{
		{After: new(h.dependencies())}, {Limit: new(2 * protocol.Second)}, {Nice: new(5)}, {Throttle: new(h.IntN(3))}, {Requeue: new(false)},
	}
	return standin.Control{Action: actions[h.IntN(len(actions))], Update: changes[h.IntN(len(changes))], Signal: standin.Delivery{Number: 9 + h.IntN(2)}}
}

func (h *slurmHistory) control(c standin.Control, ref standin.Ref) {
	c.Jobs = []standin.Ref{ref}
	if c.Action != standin.Cancel && c.Action != standin.Signal {
		for _, j := range h.state.ListSlurm(&standin.Query{IDs: []standin.ID{ref.ID}}, nil).Jobs {
			h.changed[j.ID], h.changed[j.Array] = true, true
		}
	}
	h.apply(state.SlurmControlled{Control: &c, Answer: new(standin.Controlled)})
}

// obey does what the runner of scripts would, and checks each start.
func (h *slurmHistory) obey(order state.ScriptOrder) {
	h.commit()
	_, alive := h.scripts[order.Script]
	switch {
	case order.Start != nil && alive:
		h.failf("script %v is started twice", order.Script)
	case order.Start != nil:
		h.scripts[order.Script] = false
		h.checkStart(order.Start.Slurm)
	case order.Stop != "" && alive:
		h.scripts[order.Script] = true
	}
}

// checkStart holds a job that nobody has changed to what it was submitted with.
func (h *slurmHistory) checkStart(record *standin.Record) {
	row, r := &record.Job, record.Request
	if h.changed[row.ID] {
		return
	}
	if r.Held || row.Start < r.Begin.At {
		h.failf("job %d has started at %d, with %+v", row.ID, row.Start, r)
	}
	for _, d := range r.After.List {
		for other := range h.state.JobsAfter(0) {
			of := &other.Slurm.Job
			named := of.ID == d.Job.ID || of.Array != 0 && of.Array == d.Job.ID
			if d.Kind == standin.Singleton {
				named = of.Name == row.Name && of.ID < cmp.Or(row.Array, row.ID)
			}
			if !named || r.After.Any || h.changed[of.ID] {
				continue
			}
			succeeded := other.State == protocol.Succeeded
			met := map[standin.DependencyKind]bool{
				standin.After: other.Attempt > 0 || other.Ended(), standin.AfterAny: other.Ended(), standin.Singleton: other.Ended(),
				standin.AfterOK: succeeded, standin.AfterNotOK: other.Ended() && (!succeeded || of.Array != 0),
				standin.AfterCorr: succeeded || row.Array != 0 && of.Array != 0 && of.Task != row.Task,
			}
			if !met[d.Kind] {
				h.failf("job %d has started %s job %d, which is %s", row.ID, d.Kind, other.ID, other.State)
			}
		}
	}
}

func (h *slurmHistory) alive() []state.ScriptID {
	return slices.SortedFunc(maps.Keys(h.scripts), func(a, b state.ScriptID) int { return int(a.Job-b.Job)*1000 + a.Restarts - b.Restarts })
}

func (h *slurmHistory) exit(id state.ScriptID, exit standin.Exit) {
	delete(h.scripts, id)
	h.apply(state.ScriptExited{Script: id, Exit: exit})
}

func (h *slurmHistory) checkBooks() {
	for id, stopped := range h.scripts {
		j := h.state.Job(id.Job)
		if !stopped && (j == nil || j.State != api.Running || j.Slurm.Job.Restarts != id.Restarts) {
			h.failf("script %v outlives its attempt, and has not been stopped", id)
		}
	}
	for j := range h.state.JobsAfter(0) {
		row := &j.Slurm.Job
		if (j.State == api.Queued) != (row.State == standin.Pending) || j.Ended() == row.State.Open() || (j.State == protocol.Succeeded) != (row.State == standin.Completed) {
			h.failf("job %d is %s to the grid, and %s to Slurm's commands", j.ID, j.State, row.State)
		}
	}
	cpus, running := 0, map[standin.ID]int{}
	for _, j := range h.state.ListSlurm(&standin.Query{Detail: true}, nil).Jobs {
		if j.Restarts != len(j.Detail.Earlier) || !j.State.Open() && j.End < max(j.Submit, j.Start) {
			h.failf("job %d is listed as %+v", j.ID, j)
		}
		if j.State != standin.Running {
			continue
		}
		cpus += j.CPUs
		running[j.Array]++
		if j.Throttle > 0 && running[j.Array] > j.Throttle && !h.changed[j.Array] {
			h.failf("array %d runs more than %d tasks", j.Array, j.Throttle)
		}
	}
	for _, node := range h.state.Overview().Clusters[0].Nodes {
		cpus -= node.Used.Cores
		if node.Used.Cores > node.Cores {
			h.failf("node %s has %d cores in use", node.Name, node.Used.Cores)
		}
	}
	if cpus > 0 {
		h.failf("the running jobs have %d CPUs more than the nodes have in use", cpus)
	}
}

// finishAll frees every job of what holds it, and lets every script succeed, until none is open.
func (h *slurmHistory) finishAll() {
	for range 100 {
		h.settle()
		for _, id := range h.alive() {
			h.exit(id, standin.Exit{})
		}
		open := h.state.ListSlurm(&standin.Query{Open: true}, nil).Jobs
		if len(open) == 0 {
			return
		}
		for _, j := range open {
			switch j.Reason {
			case "JobHeldUser":
				h.control(standin.Control{Action: standin.Release}, standin.Ref{ID: j.ID})
			case "DependencyNeverSatisfied":
				h.control(standin.Control{Action: standin.Update, Update: standin.Changes{After: new(standin.Dependencies)}}, standin.Ref{ID: j.ID})
			}
		}
		h.settle()
		h.pass(11 * time.Second)
		h.checkBooks()
	}
	h.failf("these are still open: %+v", h.state.ListSlurm(&standin.Query{Open: true}, nil).Jobs)
}
