package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// silence is how long after its last report a worker gets no new jobs.
	silence = 3 * api.Heartbeat
	// tombstone is how long a worker that left is remembered, against a report of
	// its own that was overtaken.
	tombstone = time.Minute
	// longestLifetime keeps the end of a worker's life within range.
	longestLifetime = 100 * 365 * protocol.Day
)

// A worker is known from its reports, or after a restart from its jobs.
type worker struct {
	id, site string
	// machine has no slots until the worker has reported.
	machine api.Machine
	offer   *protocol.NodeGroup
	// seq is that of its latest report.
	seq   uint64
	heard api.Stamp
	// calls counts its reports that we have not answered. It cannot speak meanwhile.
	calls int
	// expires is the end of a limited lifetime.
	expires     api.Stamp
	unavailable string
	gone        bool
	// aside says why this epoch's actors have set it aside, if they have.
	aside string
	// failures counts its processes that have failed since one last succeeded.
	failures     int
	hasSucceeded bool
	// cached has the keys of the inputs that it has, and toldCached those that the actors know of.
	cached, toldCached []string

	// parts are the processes assigned to it that have no result.
	parts map[api.PartID]*job
	// told is what this epoch's actors last heard of it, or nil.
	told *protocol.WorkerChanged
}

// A workerTable has the workers in the order in which they became known.
type workerTable struct {
	list []*worker
	byID map[string]*worker
	// anyJoined says that one has reported since the grid started.
	anyJoined bool
}

func newWorkerTable() workerTable { return workerTable{byID: map[string]*worker{}} }

// worker returns the one with an id, which may be new.
func (s *State) worker(id, site string) *worker {
	w := s.workers.byID[id]
	if w == nil {
		w = &worker{id: id, site: site, offer: new(protocol.NodeGroup), heard: s.now, parts: map[api.PartID]*job{}}
		s.workers.byID[id], s.workers.list = w, append(s.workers.list, w)
	}
	return w
}

func (w *worker) silent(now api.Stamp) bool {
	return w.seq == 0 || w.calls == 0 && since(w.heard, now) > silence
}

// present reports whether the worker has reported, and has not been given up.
func (w *worker) present() bool { return w.machine.Slots > 0 && !w.gone }

// fingerprint makes sure that an unknown one is like that of no other site.
func (w *worker) fingerprint() string { return cmp.Or(w.machine.Fingerprint.ID, "unknown at "+w.site) }

// assigned lists the worker's processes in a fixed order.
func (w *worker) assigned() []api.PartID {
	return slices.SortedFunc(maps.Keys(w.parts), func(a, b api.PartID) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Rank, b.Rank))
	})
}

// whyUnavailable says why a worker gets no new jobs, or returns "".
func (s *State) whyUnavailable(w *worker, now api.Stamp) string {
	switch {
	case w.gone:
		return "it has left"
	case w.silent(now):
		return "it is silent"
	}
	return cmp.Or(w.unavailable, s.whyDrained(w), w.aside, s.paused)
}

// hearReport takes what a report says of its worker, unless a later one has overtaken
// it, and the results in it.
func (s *State) hearReport(e Reported) {
	w, r := s.worker(e.Worker, e.Site), e.Report
	if r.Seq >= w.seq && !w.gone {
		s.updateWorker(w, r)
	}
	w.calls++
	for _, part := range r.Parts {
		if j := w.parts[part.ID]; j != nil && part.Suspending {
			s.suspend(j) // the worker is draining, and the other ranks must stop too
		}
		if part.Result != nil {
			s.recordResult(w, part.ID, part.Result)
		}
	}
}

func (s *State) updateWorker(w *worker, r *api.Report) {
	if w.machine.Slots == 0 {
		w.machine, w.offer = r.Machine, offerOf(&r.Machine)
		s.notify(0, fmt.Sprintf("worker %s joined %s with %s", w.machine.Host, w.site, w.machine.Size()))
		s.workers.anyJoined = true
		s.warnIfUnlike(w)
		s.epoch.sitesChanged = true
	}
	if w.silent(s.now) || w.unavailable != r.Unavailable {
		s.ready.Dirty = true
	}
	if r.Remaining > 0 {
		w.expires = s.now + api.Stamp(min(r.Remaining, longestLifetime))
	}
	w.seq, w.heard, w.unavailable, w.cached = r.Seq, s.now, r.Unavailable, r.Cached
	s.ready.Alert = append(s.ready.Alert, w.id) // its last report need wait no longer
}

// warnIfUnlike tells of a new worker that differs from one of its site.
func (s *State) warnIfUnlike(w *worker) {
	for _, other := range s.workers.list {
		if other.site != w.site || other.gone {
			continue
		}
		if notes := api.Mixed([]api.WorkerStatus{{Site: w.site, Machine: other.machine}, {Site: w.site, Machine: w.machine}}); notes != nil {
			s.warn("%s", notes[0])
			return
		}
	}
}

func (s *State) answered(id string) {
	if w := s.workers.byID[id]; w != nil {
		w.calls, w.heard = w.calls-1, s.now
	}
}

func (s *State) leave(e Left) {
	if w := s.workers.byID[e.Worker]; w != nil && !w.gone {
		s.lose(w, e.Why)
		if _, drained := s.drains[w.id]; drained { // no other will have its id
			s.storeDrain(api.Drain{Target: w.id, Undo: true})
		}
	}
}

func (s *State) revoke(token string) {
	for _, w := range s.workers.list {
		if !w.gone && strings.HasPrefix(w.id, token+".") {
			s.lose(w, "had its token revoked")
		}
	}
}

// lose gives a worker up, which interrupts its jobs.
func (s *State) lose(w *worker, why string) {
	text := fmt.Sprintf("worker %s of %s %s", w.machine.Host, w.site, why)
	s.ready.Notices = append(s.ready.Notices, Notice{Text: text, Warning: len(w.parts) > 0})
	w.gone, w.heard, w.cached = true, s.now, nil
	s.describeWorker(w) // now, since it may be forgotten before the next instant
	s.describeCache(w)
	s.epoch.tried.Gone = append(s.epoch.tried.Gone, w.traceID())
	for _, id := range w.assigned() {
		if j := w.parts[id]; j != nil { // else it went with another rank of its job
			s.interrupt(j, why)
		}
	}
	s.epoch.sitesChanged, s.ready.Dirty = true, true
}

// tick does what is due by the wall clock.
func (s *State) tick(shortage string) {
	switch {
	case (shortage == "") == (s.paused == ""):
	case shortage != "":
		s.warn("dispatch is paused because %s", shortage)
	default:
		s.warn("dispatch goes on, since the store has room again")
	}
	s.paused = shortage
	s.expireWorkers()
	s.expireExpectedSites()
	s.admitDelayed()
	s.cancelAbandoned()
	s.ready.Dirty = true // a worker may have fallen silent
}

func (s *State) expireWorkers() {
	for _, w := range s.workers.list {
		switch quiet := since(w.heard, s.now); {
		case w.calls > 0:
		case w.gone && quiet > tombstone:
			delete(s.workers.byID, w.id)
		case !w.gone && quiet > s.grace:
			s.lose(w, "was silent for more than "+units.Human(protocol.Seconds(s.grace.Seconds())))
			delete(s.workers.byID, w.id) // it may come back, as a new worker under its old name
		}
	}
	s.workers.list = slices.DeleteFunc(s.workers.list, func(w *worker) bool { return s.workers.byID[w.id] == nil })
}

// CommandsRun reports whether any worker has a process, or one stands for a job of the
// stand-in for Slurm.
func (s *State) CommandsRun() bool {
	if len(s.slurm.scripts) > 0 || slices.ContainsFunc(s.epoch.slurm.interactive, func(j *job) bool { return j.State == api.Running }) {
		return true
	}
	return slices.ContainsFunc(s.workers.list, func(w *worker) bool { return len(w.parts) > 0 })
}

// OldestAttempt returns the start of the command that has been running longest, or 0.
func (s *State) OldestAttempt() (oldest api.Stamp) {
	for _, w := range s.workers.list {
		for _, j := range w.parts {
			oldest = min(cmp.Or(oldest, j.Started), j.Started)
		}
	}
	return oldest
}
