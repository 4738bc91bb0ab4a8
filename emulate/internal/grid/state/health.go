package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Workers that are out of service: those that the health actor has set aside, for a
// while and within its epoch, and those that someone has drained, until further notice.

func (w *worker) traceID() protocol.WorkerID { return protocol.NewWorkerID(w.site, w.id) }

func workerOf(p api.Part) protocol.WorkerID { return protocol.NewWorkerID(p.Site, p.Worker) }

// noteTrials keeps the end of an attempt for the health actor, which is spawned at an
// epoch's first failure. A classifier judges the runs of its tasks by itself.
func (s *State) noteTrials(j *job, v api.Verdict) {
	e, trial := s.epoch, protocol.Trial{Job: j.name(), Batch: j.Batch}
	switch {
	case j.Task != 0:
	case v.Worker != "":
		s.ensure(protocol.Health, &protocol.HealthConfig{})
		trial.Worker, trial.Failed, trial.Reason = v.Worker, true, v.Reason
		e.tried.Trials = append(e.tried.Trials, trial)
	case v.State == protocol.Succeeded && e.spawned[protocol.Health]:
		for _, part := range j.Parts {
			if trial.Worker != workerOf(part) {
				trial.Worker = workerOf(part)
				e.tried.Trials = append(e.tried.Trials, trial)
			}
		}
	}
}

func (s *State) tellTried() {
	e := s.epoch
	if e.spawned[protocol.Health] && len(e.tried.Trials)+len(e.tried.Gone) > 0 {
		e.tried.Minute = e.virtual(protocol.Minute)
		s.tell(protocol.Workers, protocol.Health, new(e.tried))
	}
	e.tried = protocol.Tried{}
}

// doubtful reports whether a worker has had no success, or has failed three times since its last.
func (w *worker) doubtful() bool { return !w.hasSucceeded || w.failures > 2 }

// noteOutcome must have a process's own verdict, and not that of one that was stopped.
func (w *worker) noteOutcome(v api.Verdict) {
	if v.State == protocol.Succeeded {
		w.hasSucceeded, w.failures = true, 0
	} else {
		w.failures++
	}
}

// isMisplaced reports whether a failure may well be its worker's, while there is another
// that the job has not tried. That is so if the command could not be started. It is also
// so at the only chance of a batch's job on a doubtful worker, since a broken worker fails
// many of those before any success elsewhere can show it up. KOALA and the classifier do
// not choose among workers.
func (s *State) isMisplaced(j *job, v api.Verdict) bool {
	notStarted := v.ExitCode == api.ExitCannotRun || v.ExitCode == api.ExitNotFound
	onlyChance := j.Batch != "" && j.Spec.Retries == 0 && len(j.FailedOn) == 0
	doubtful := func(w *worker) bool { return w.traceID() == v.Worker && w.doubtful() }
	if v.Worker == "" || j.Task != 0 || j.Spec.To == protocol.Koala {
		return false
	}
	if !notStarted && (!onlyChance || !slices.ContainsFunc(s.workers.list, doubtful)) {
		return false
	}
	needs, sites := needsOf(j.Job), sitesOf(j.Job)
	return slices.ContainsFunc(s.workers.list, func(w *worker) bool {
		tried := w.traceID() == v.Worker || slices.Contains(j.FailedOn, w.traceID())
		allowed := len(sites) == 0 || slices.Contains(sites, w.site)
		return !tried && allowed && s.whyUnavailable(w, s.now) == "" && w.room(needs, protocol.Resources{}) > 0
	})
}

func (s *State) hearSetAside(_ protocol.Address, m *protocol.SetAside) {
	i := slices.IndexFunc(s.workers.list, func(w *worker) bool { return w.traceID() == m.Worker })
	if i < 0 {
		return
	}
	w := s.workers.list[i]
	s.ready.Dirty = true
	if m.Why == "" {
		w.aside = ""
		s.notify(0, fmt.Sprintf("worker %s of %s is tried again", w.machine.Host, w.site))
		return
	}
	how := fmt.Sprintf("set aside for %s, since %s", units.Human(protocol.Duration(m.Minutes)*protocol.Minute), m.Why)
	w.aside = "it is " + how
	s.warn("worker %s of %s is %s", w.machine.Host, w.site, how)
}

// names lists what a worker can be drained by.
func (w *worker) names() [3]string { return [3]string{w.site, w.machine.Host, w.id} }

// whyDrained says who has drained a worker, or returns "".
func (s *State) whyDrained(w *worker) string {
	for _, name := range w.names() {
		if d, drained := s.drains[name]; drained {
			return fmt.Sprintf("%s has drained %s", d.By, name)
		}
	}
	return ""
}

// Drainable reports whether a name is that of a worker, of its host or site, or of
// something that is drained.
func (s *State) Drainable(name string) bool {
	_, drained := s.drains[name]
	return drained || len(s.workersNamed(name)) > 0
}

func (s *State) workersNamed(name string) (ids []protocol.WorkerID) {
	for _, w := range s.workers.list {
		names := w.names()
		if !w.gone && slices.Contains(names[:], name) {
			ids = append(ids, w.traceID())
		}
	}
	return ids
}

// drain also asks malleable commands to leave the workers that it drains, and ends the
// setting aside of those that it undrains.
func (s *State) drain(d api.Drain) {
	s.storeDrain(d)
	s.suspendOnDrained()
	action := "drain"
	if d.Undo {
		action = "undrain"
	}
	s.tell(protocol.Users, protocol.Record, &protocol.Requested{By: d.By, Action: action, Target: d.Target})
	s.notify(0, fmt.Sprintf("%s has %sed %s", d.By, action, d.Target))
	if d.Undo && s.epoch.spawned[protocol.Health] {
		s.tell(protocol.Workers, protocol.Health, &protocol.Pardon{Workers: s.workersNamed(d.Target)})
	}
}

func (s *State) storeDrain(d api.Drain) {
	s.keepDrain(d)
	change := s.change()
	change.Drains = append(change.Drains, d)
}

func (s *State) keepDrain(d api.Drain) {
	if d.Undo {
		delete(s.drains, d.Target)
	} else {
		s.drains[d.Target] = d
	}
}

func (s *State) listDrains() (drains []api.Drain) {
	for _, target := range slices.Sorted(maps.Keys(s.drains)) {
		drains = append(drains, s.drains[target])
	}
	return drains
}
