package state

import (
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// An epoch is what one set of actors has been told, and has still to be.
type epoch struct {
	tracker *jobstate.Tracker
	// instant is the latest that was opened, and scale the virtual seconds that a
	// command's second was then.
	instant protocol.Time
	scale   float64

	// inputs and arrivals are for the next instant. Delayed commands, by the time at
	// which they are due, and the suspects of crashes become arrivals later.
	inputs   []Input
	arrivals []*job
	delayed  []*job
	suspects []*job
	// flooded says that the last instant could not take all arrivals.
	flooded bool
	// isolated is the suspect that no other of its kind may join among the actors.
	isolated *job
	// unwanted names the jobs that have ended here, and that the actors may still have.
	unwanted []protocol.JobID
	// aliases has the open runs by the names that their classifiers gave them.
	aliases map[protocol.JobID]*job

	// awaited has the open jobs whose end the holder is to hear of. It keeps a job that
	// waits until then, even one that has been cancelled.
	awaited map[api.ID]bool
	// concluded and tried are for the holder and the health actor, at the next instant.
	// Spawned says which of those two exist, beside any in the cast.
	concluded protocol.Concluded
	tried     protocol.Tried
	spawned   map[protocol.Address]bool

	slurm slurmEpoch

	// sites has the real sites whose actors exist, as the grid schedulers know them.
	sites        map[string]protocol.SiteInfo
	sitesChanged bool
	// slots has the worker of each real node. The first is the node after the emulated ones.
	slots map[int]*worker
	// nextNode is the number of the next slot. None is used twice.
	nextNode int
}

func (s *State) newEpoch(scale float64) *epoch {
	return &epoch{
		tracker: jobstate.New(jobstate.Config{Progress: true, Follow: isSubmitted, OnEvent: s.hearEvent}),
		scale:   scale, aliases: map[protocol.JobID]*job{}, spawned: map[protocol.Address]bool{}, awaited: map[api.ID]bool{},
		sites: map[string]protocol.SiteInfo{}, sitesChanged: true,
		slots: map[int]*worker{}, nextNode: s.plan.FirstRealNode(),
	}
}

// isSubmitted reports whether a job is a user's, and not one of the scenario's own.
func isSubmitted(name protocol.JobID) bool {
	workload, _ := name.Split()
	return workload == api.Workload
}

const newEpoch = "the grid began a new epoch"

// beginEpoch prepares to tell new actors of all open jobs. Commands that are running
// go on, on slots that the actors may not use meanwhile. Emulated jobs begin again.
func (s *State) beginEpoch(scale float64) {
	s.epochNumber++
	s.change()
	s.epoch, s.ready.Dirty = s.newEpoch(scale), true
	s.beginSlurmEpoch()
	for _, w := range s.workers.list {
		w.told, w.toldCached, w.aside = nil, nil, ""
	}
	for _, j := range s.jobs.inOrder {
		j.stay = stay{}
		if j.State == api.Running && j.Real() {
			s.adopt(j)
		}
	}
	s.resumeStudies()
	for _, j := range s.jobs.inOrder {
		switch {
		case j.Ended(), j.IsTask():
		case j.Slurm != nil:
			s.resumeSlurm(j)
		case j.Pending != nil:
			s.reportExit(j, *j.Pending)
		case j.outlived:
			s.suspend(j) // only by being queued again does a malleable command get a new runner
		case j.State == api.Running:
			s.requeue(j, newEpoch)
			s.admit(j)
		case j.Task == 0: // a run waits until its classifier orders it again
			s.admit(j)
		}
	}
}

// adopt expects the workers of a command that is running. After a restart, their
// grace begins now.
func (s *State) adopt(j *job) {
	j.outlived = true
	for rank, part := range j.Parts {
		if part.Result == nil && j.Pending == nil {
			w := s.worker(part.Worker, part.Site)
			w.machine.Host, w.parts[partID(j, rank)] = part.Host, j
		}
	}
}

// tell queues a message for the next instant.
func (s *State) tell(from, to protocol.Address, message protocol.Message) {
	s.epoch.inputs = append(s.epoch.inputs, Input{From: from, To: to, Message: message})
	s.ready.Dirty = true
}

func (s *State) spawn(actor protocol.Address, config protocol.Message) {
	s.epoch.inputs = append(s.epoch.inputs, Input{From: protocol.Operator, To: actor, Message: config, Spawn: true})
	s.ready.Dirty = true
}

// ensure spawns an actor that is needed only for some jobs, unless this epoch has it.
func (s *State) ensure(actor protocol.Address, config protocol.Message) {
	if s.cast[actor] == nil && !s.epoch.spawned[actor] {
		s.epoch.spawned[actor] = true
		s.spawn(actor, config)
	}
}

// openInstant hands out all that the actors have yet to be told.
func (s *State) openInstant(e InstantOpens) {
	epoch := s.epoch
	epoch.instant, epoch.scale = e.At, e.Scale
	for _, w := range s.workers.list {
		s.describeWorker(w)
	}
	s.describeSites()
	for _, w := range s.workers.list {
		s.describeCache(w)
	}
	s.tellTried()
	s.cancelUnwanted()
	s.submitArrivals()
	s.tellHolder()
	s.tellConcluded()
	for i := range epoch.inputs {
		epoch.inputs[i].At = max(epoch.inputs[i].At, e.At)
	}
	s.ready.Inputs, epoch.inputs = epoch.inputs, nil
	s.ready.Dirty = epoch.flooded || s.nextSuspect() >= 0
}

// virtual converts a command's span of wall-clock time.
func (e *epoch) virtual(wall protocol.Duration) protocol.Duration {
	const longest = 1000 * 365 * protocol.Day
	return min(protocol.Seconds(wall.Seconds()*e.scale), longest)
}
