package state_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

const grace = time.Minute

// A world is all that surrounds a State: a disk, a wall clock, workers, and the real
// actors in this process. It does what grid/server does, when a test says so.
type world struct {
	failf func(format string, args ...any)
	plan  *compile.Plan
	now   api.Stamp

	// These are lost in a kill.
	state   *state.State
	unsaved []*ledger.Change
	session *session.Session
	began   api.Stamp // the epoch
	dirty   bool

	journal []*ledger.Change
	archive map[api.ID]*api.Job
	// results has the first record of each job that was stored as ended.
	results map[api.ID]*api.Job

	workers []*machine
	// heard is shown each message among the actors, if it is set.
	heard func(*protocol.Envelope)
	// standIn makes it a stand-in for Slurm from the next restart on, whose scripts are ordered.
	standIn *slurmsite.Grid
	ordered func(state.ScriptOrder)
}

func newWorld(plan *compile.Plan, failf func(string, ...any)) *world {
	w := &world{failf: failf, plan: plan, now: 1e15, archive: map[api.ID]*api.Job{}, results: map[api.ID]*api.Job{}}
	w.restart()
	return w
}

func (w *world) must(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}

func (w *world) apply(event state.Event) state.Ready {
	ready, err := w.state.Apply(w.now, event)
	w.must(err)
	if ready.Store != nil {
		w.unsaved = append(w.unsaved, ready.Store)
	}
	w.dirty = w.dirty || ready.Dirty
	for _, order := range ready.Scripts {
		w.ordered(order)
	}
	return ready
}

// commit writes the journal, and checks that no job gets a second result.
func (w *world) commit() {
	for _, change := range w.unsaved {
		for _, record := range change.Jobs {
			// A user of the stand-in may bring a job back, and a script may exit after its job.
			if first := w.results[record.ID]; first != nil && record.Slurm == nil {
				w.failf("job %v had ended as %s, and is stored again as %s", record.ID, first.State, record.State)
			}
			if record.Ended() {
				w.results[record.ID] = record
			}
		}
	}
	w.journal, w.unsaved = append(w.journal, w.unsaved...), nil
}

func (w *world) checkpoint() {
	w.commit()
	whole, past := w.state.Checkpoint()
	for _, record := range past.Jobs {
		w.archive[record.ID] = record
	}
	w.journal = []*ledger.Change{whole}
	w.apply(state.Archived{Past: past})
}

// restart kills the grid, and starts it from its disk.
func (w *world) restart() {
	w.state, w.unsaved = state.New(w.plan, grace, w.now), nil
	for _, change := range w.journal {
		w.apply(state.Restored{Change: change})
	}
	var found state.RunsFound
	for _, id := range w.state.MissingRuns() {
		found.Runs = append(found.Runs, w.archive[id])
	}
	w.apply(found)
	if w.standIn != nil {
		w.apply(state.StandIn{Grid: w.standIn})
	}
	w.beginEpoch()
}

func (w *world) beginEpoch() {
	w.apply(state.EpochBegins{Scale: 1})
	w.commit()
	w.began = w.now
	w.session = session.Open(context.Background(), session.Config{Plan: w.plan, ByReference: true, Observe: func(step []protocol.Envelope) error {
		for i := 0; w.heard != nil && i < len(step); i++ {
			w.heard(&step[i])
		}
		w.apply(state.Heard{Step: step})
		return nil
	}})
	w.must(w.session.Instant(context.Background()))
}

// play lets the inputs in and plays one instant. It reports whether one was due.
func (w *world) play() (bool, error) {
	s, paced := w.session, protocol.Time(w.now-w.began)
	if next, _ := s.Next(); w.dirty {
		w.dirty = false
		at := max(s.Now()+1, min(paced, next))
		for _, in := range w.apply(state.InstantOpens{At: at, Scale: 1}).Inputs {
			if in.Spawn {
				s.Spawn(in.At, in.To, in.Message)
			} else {
				s.Input(in.At, in.From, in.To, in.Message)
			}
		}
		paced = max(paced, at)
	}
	if next, _ := s.Next(); next > paced {
		return w.dirty, nil
	}
	return true, s.Instant(context.Background())
}

// settle plays until the actors have nothing to do before the wall clock moves.
func (w *world) settle() {
	for range 1000 {
		played, err := w.play()
		w.must(err)
		if !played {
			return
		}
	}
	w.failf("the actors do not come to rest")
}

func (w *world) pass(d time.Duration) {
	w.now += api.Stamp(d.Microseconds())
	w.apply(state.Tick{})
}

// submit returns the ids of the new jobs. They may yet be lost, until a commit.
func (w *world) submit(s *api.Submission) (ids []api.ID) {
	reused := make([]api.ID, len(s.Jobs))
	if _, repeated := w.state.Receipt(s.Nonce); !repeated {
		study, _, err := w.state.DraftStudy(w.now, s, reused)
		if err != nil {
			return nil // no site has workers
		}
		w.apply(state.Submitted{Submission: s, Reused: reused, Study: study, Archived: w.archive})
	}
	receipt, _ := w.state.Receipt(s.Nonce)
	for i := range receipt.Count {
		ids = append(ids, receipt.First+api.ID(i))
	}
	return ids
}

// job returns a record as a user would see it.
func (w *world) job(id api.ID) api.Job {
	record := w.state.Job(id)
	if record == nil {
		record = w.archive[id]
	}
	shown := []api.Job{record.Copy()}
	w.state.Present(w.now, protocol.Time(w.now-w.began), shown)
	return shown[0]
}

func (w *world) status() (status api.Status) {
	w.state.Describe(w.now, &status)
	return status
}

// A machine is a worker.
type machine struct {
	name, site string
	slots      int
	// offers is what it reports beside its name and slots.
	offers api.Machine
	cached []string
	// expires is the end of a limited lifetime.
	expires api.Stamp
	seq     uint64
	parts   map[api.PartID]*process
}

type process struct {
	api.Held
	task *api.Task
}

func (m *machine) id() string { return m.site + "." + m.name }

func (m *machine) processes() []*process {
	return slices.SortedFunc(maps.Values(m.parts), func(a, b *process) int {
		return int(a.ID.Job)*1000 + a.ID.Rank - int(b.ID.Job)*1000 - b.ID.Rank
	})
}

func (w *world) addWorker(site string, slots int, lifetime time.Duration) *machine {
	return w.addMachine(site, api.Machine{Slots: slots}, lifetime)
}

func (w *world) addMachine(site string, offers api.Machine, lifetime time.Duration) *machine {
	m := &machine{name: fmt.Sprint("w", w.now, len(w.workers)), site: site, slots: offers.Slots, offers: offers, parts: map[api.PartID]*process{}}
	if lifetime > 0 {
		m.expires = w.now + api.Stamp(lifetime.Microseconds())
	}
	w.now++ // so that no other has its name
	w.workers = append(w.workers, m)
	w.sync(m)
	return m
}

// report returns what a worker would say now.
func (w *world) report(m *machine) state.Reported {
	m.seq++
	r := &api.Report{Worker: m.name, Seq: m.seq, Machine: m.offers, Cached: m.cached}
	r.Machine.Host, r.Machine.Fingerprint.ID = m.name, "one"
	if m.expires != 0 {
		r.Remaining = protocol.Duration(max(m.expires-w.now, 1))
	}
	for _, p := range m.processes() {
		r.Parts = append(r.Parts, p.Held)
	}
	return state.Reported{Worker: m.id(), Site: m.site, Report: r}
}

// call delivers a report, and checks that the answer fits the worker.
func (w *world) call(report state.Reported) *api.Orders {
	w.apply(report)
	orders, _ := w.state.Orders(report.Worker, report.Report)
	w.commit()
	w.apply(state.Answered{Worker: report.Worker})
	w.checkOrders(&report.Report.Machine, orders)
	return orders
}

func (w *world) checkOrders(m *api.Machine, orders *api.Orders) {
	var sum protocol.Resources
	gpus := map[int]bool{}
	for _, order := range orders.Parts {
		j := w.state.Job(order.ID.Job)
		sum = sum.Plus(j.Each(), 1)
		for _, gpu := range j.Parts[order.ID.Rank].GPUs {
			if gpus[gpu] || gpu >= m.GPUs {
				w.failf("worker %s has %d GPUs, and number %d is given out wrongly", m.Host, m.GPUs, gpu)
			}
			gpus[gpu] = true
		}
		if m.Level == 0 && j.Each().Cores > 1 || j.Spec.Needs != nil && len(j.Spec.Needs.Features) > len(m.Features) {
			w.failf("worker %s is given job %v, whose needs it does not meet", m.Host, j.ID)
		}
	}
	if sum.Cores > m.Slots || sum.Memory > m.Memory || sum.GPUs != len(gpus) {
		w.failf("worker %+v is given %+v", m, sum)
	}
}

// sync has a worker report, and obey the answer.
func (w *world) sync(m *machine) {
	kept := map[api.PartID]*process{}
	for _, order := range w.call(w.report(m)).Parts {
		p := m.parts[order.ID]
		if p == nil {
			p = &process{Held: api.Held{ID: order.ID}, task: order.Task}
		}
		p.Stopping, p.Suspending, kept[order.ID] = order.Stop, order.Suspend, p
	}
	m.parts = kept
}

// finish ends a process as it has been told to, or else in a state.
func (p *process) finish(outcome protocol.State) {
	switch {
	case p.Result != nil:
	case p.Stopping:
		p.Result = &api.Result{Verdict: api.Verdict{State: protocol.Failed, Reason: "it was stopped", ExitCode: 143}}
	case p.Suspending:
		p.Result = &api.Result{Verdict: api.Verdict{State: protocol.Succeeded}, Saved: &api.Blob{}}
	default:
		p.Result = &api.Result{Verdict: api.Verdict{State: outcome, Reason: "it said so", ExitCode: 7}, Digest: p.task.Command.Args[0]}
		p.Result.Outputs.Inline = []byte(p.ID.Job.String())
	}
}

// step lets all workers report and the actors answer, and then gives out the new orders.
func (w *world) step() {
	for range 2 {
		for _, m := range w.workers {
			w.sync(m)
		}
		w.settle()
	}
}

// drain lets every process succeed until no job is open.
func (w *world) drain() {
	for range 200 {
		w.step()
		if status := w.status(); status.Queued+status.Running == 0 {
			return
		}
		for _, m := range w.workers {
			for _, p := range m.parts {
				p.finish(protocol.Succeeded)
			}
		}
		w.pass(5 * time.Second)
	}
	for record := range w.state.JobsAfter(0) {
		if j := w.job(record.ID); !j.Ended() {
			w.failf("job %v to %s is still %s at %q, because %s", j.ID, j.Spec.To, j.State, j.Site, j.Reason)
		}
	}
	w.failf("no job is open, and the status counts some: %+v", w.status())
}

func command(to protocol.Address, nodes int) api.Request {
	return api.Request{Spec: protocol.Job{To: to, Nodes: nodes, Work: protocol.Work{Command: &protocol.Command{Args: []string{"true"}}}}}
}
