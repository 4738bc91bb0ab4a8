// Package state holds what is true of a standing grid: its jobs, workers and studies.
//
// It decides nothing about where or when a job runs. It tells the actors the facts,
// hears what they decide, and turns that into records and into orders for workers.
// The actors last for one epoch. The next gets fresh ones and is told the facts
// again, so nothing that an actor decided has to be decided the same way twice.
//
// A State is pure: it has no lock, clock, file or socket. Apply takes an event and
// returns what to store and what to send, and the caller does both. Records are never
// changed once they have been handed out, so the caller may read them at leisure.
package state

import (
	"fmt"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// State is not for concurrent use.
type State struct {
	plan *compile.Plan
	// cast has the configuration of each actor that an epoch begins with.
	cast map[protocol.Address]protocol.Message
	// grace is how long a worker may be silent before it is given up.
	grace   time.Duration
	started api.Stamp

	jobs    jobTable
	workers workerTable
	studies studyTable
	usage   usageTable
	drains  map[string]api.Drain
	slurm   slurm
	// paused says why no command is dispatched.
	paused string
	// strikes counts for each job the crashes that it may have caused.
	strikes map[api.ID]int

	epochNumber uint64
	epoch       *epoch
	// resumed says that an epoch has begun since the grid started.
	resumed bool

	// These hold during Apply.
	now   api.Stamp
	ready Ready
}

// An Event is something that has happened to a grid. All are in events.go.
type Event interface{ apply(*State) error }

// Ready is what the caller has to do after an event.
type Ready struct {
	// Store is the change to append to the journal, or nil. No answer to a user and no
	// order to a worker may leave before all earlier changes are on disk.
	Store *ledger.Change
	// Alert names the workers whose orders have changed.
	Alert []string
	// Scripts are the orders for those of the stand-in for Slurm, which wait for the disk too.
	// Signalled says that a step has a signal to fetch.
	Scripts   []ScriptOrder
	Signalled bool
	// Inputs are for the actors, and come only of an InstantOpens. They need not wait
	// for the disk: whatever comes of them is stored later, and the actors end with us.
	Inputs []Input
	// Dirty says that there may be inputs, so that it is time for an InstantOpens.
	Dirty bool
	// Ended says that a job has ended.
	Ended bool
	// Notices are for people who watch.
	Notices []Notice
}

// An Input is a message from the world to an actor.
type Input struct {
	At       protocol.Time
	From, To protocol.Address
	Message  protocol.Message
	// Spawn makes it the configuration of a new actor.
	Spawn bool
}

// A Notice tells of something that happened to a job, or to the grid if Job is 0.
type Notice struct {
	Job  api.ID
	Text string
	// Warning says that the operator should hear of it too.
	Warning bool
}

// New returns the state of a grid with no past, for the plan of a standing grid. Apply
// a Restored for each change in its journal, and then an EpochBegins.
func New(plan *compile.Plan, grace time.Duration, started api.Stamp) *State {
	s := &State{plan: plan, cast: map[protocol.Address]protocol.Message{}, grace: grace, started: started, strikes: map[api.ID]int{}}
	for _, member := range plan.Cast() {
		s.cast[member.Address] = member.Config
	}
	s.jobs, s.workers, s.studies = newJobTable(), newWorkerTable(), newStudyTable()
	s.drains, s.epoch = map[string]api.Drain{}, s.newEpoch(1)
	return s
}

// Apply takes an event that happened at a time of the wall clock. Only a Heard can
// fail, and the epoch must then end. The Ready holds even so.
func (s *State) Apply(now api.Stamp, event Event) (Ready, error) {
	s.now = now
	err := event.apply(s)
	s.publishEdits()
	clear(s.slurm.conditions)
	ready := s.ready
	s.ready = Ready{}
	if ready.Store != nil {
		ready.Store.Epoch, ready.Store.LastID, ready.Store.Date = s.epochNumber, s.jobs.lastID, s.slurm.date
	}
	return ready, err
}

// change returns the one that this event makes to the journal.
func (s *State) change() *ledger.Change {
	if s.ready.Store == nil {
		s.ready.Store = new(ledger.Change)
	}
	return s.ready.Store
}

func (s *State) notify(job api.ID, text string) {
	s.ready.Notices = append(s.ready.Notices, Notice{Job: job, Text: text})
}

func (s *State) warn(format string, args ...any) {
	s.ready.Notices = append(s.ready.Notices, Notice{Text: fmt.Sprintf(format, args...), Warning: true})
}

// since returns how long before now a stamp was.
func since(stamp, now api.Stamp) time.Duration { return time.Duration(now-stamp) * time.Microsecond }

// Epoch returns the number of the present epoch, which is 0 before a grid's first.
func (s *State) Epoch() uint64 { return s.epochNumber }

// tracked returns a job as the actors' messages tell of it, or nil if they do not have it.
func (s *State) tracked(j *job) *jobstate.Job { return s.epoch.tracker.Job(j.name()) }
