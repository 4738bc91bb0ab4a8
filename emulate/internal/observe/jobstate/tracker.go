// Package jobstate is the one fold from messages to what happened to jobs. The
// results, the dashboard, explain, the exports, a replay and the standing grid
// all learn of jobs from a Tracker, and so agree with each other.
//
// A Tracker only reads messages. It knows no policy, does no I/O, and forgets a
// job when the job ends.
package jobstate

import (
	"iter"

	"github.com/gridstage/gridstage/protocol"
)

// Config says what a Tracker follows, and whom it tells.
type Config struct {
	// Progress follows all that happens between a job's submission and its end,
	// and the sites' nodes. Without it only the messages that bring and end jobs are
	// decoded, and the only events are Submitted, Outlived, Sent, Ended and Unmatched.
	Progress bool
	// Follow selects the jobs to follow. Nil selects all.
	Follow func(protocol.JobID) bool
	// OnEvent is called after each change to a job. It may read the Tracker, and
	// must not keep the Event, which is reused. An error stops the Tracker.
	OnEvent func(*Event) error
	// Reuse lets a new job take the memory of one that has ended. Nobody may then keep
	// a Job past its Ended event, though its request and outcome stay as they are.
	Reuse bool
	// OnNodes is called after a site's working nodes have changed.
	OnNodes func(NodeChange)
	// OnWorker is called after a real site has been told of a worker.
	OnWorker func(WorkerChange)
}

// A Tracker holds the open jobs: those that have been submitted and have not
// ended. It must see the messages in their order, and is not for concurrent use.
type Tracker struct {
	config Config

	jobs           map[protocol.JobID]*Job
	oldest, newest *Job
	spare          []*Job // with Config.Reuse
	running        int
	queued         map[protocol.Address]int

	sites      []*Site
	siteByName map[string]*Site

	message *protocol.Envelope // the one being applied
	event   Event
	err     error // the first that OnEvent returned
}

// New returns a Tracker that has seen no message.
func New(config Config) *Tracker {
	t := &Tracker{config: config}
	t.Reset()
	return t
}

// Reset forgets all jobs and sites, with no events. It is for a new epoch, whose
// messages tell of them again.
func (t *Tracker) Reset() {
	*t = Tracker{
		config:     t.config,
		jobs:       map[protocol.JobID]*Job{},
		queued:     map[protocol.Address]int{},
		siteByName: map[string]*Site{},
	}
}

// Observe applies the messages of a step.
func (t *Tracker) Observe(step []protocol.Envelope) error {
	for i := range step {
		if err := t.Apply(&step[i]); err != nil {
			return err
		}
	}
	return nil
}

var (
	submitKind   = (*protocol.Submit)(nil).Kind()
	endedKind    = (*protocol.Ended)(nil).Kind()
	outlivedKind = (*protocol.Outlived)(nil).Kind()
)

// Apply takes one message. It fails if the message cannot be decoded, or if
// OnEvent has failed.
func (t *Tracker) Apply(e *protocol.Envelope) error {
	switch {
	case e.Kind == submitKind:
		return apply(t, e, (*Tracker).submit)
	case e.Kind == endedKind:
		return apply(t, e, (*Tracker).ended)
	case e.Kind == outlivedKind:
		return apply(t, e, (*Tracker).outlived)
	case !t.config.Progress:
		return nil
	}
	if handle, known := progressHandlers()[e.Kind]; known {
		return handle(t, e)
	}
	return nil
}

// Reads reports whether a Tracker that follows progress reads a kind of message.
func Reads(kind string) bool {
	_, known := progressHandlers()[kind]
	return known || kind == submitKind || kind == endedKind || kind == outlivedKind
}

// message is a pointer to the message type M.
type message[M any] interface {
	*M
	protocol.Message
}

func apply[M any, P message[M]](t *Tracker, e *protocol.Envelope, handle func(*Tracker, P)) error {
	m, err := protocol.Open[M, P](e)
	if err != nil {
		return err
	}
	t.message = e
	handle(t, m)
	return t.err
}

func (t *Tracker) emit(event Event) {
	if t.config.OnEvent == nil || t.err != nil {
		return
	}
	t.event = event
	t.event.Time, t.event.From, t.event.To = t.message.Time, t.message.From, t.message.To
	t.err = t.config.OnEvent(&t.event)
}

// Job returns an open job, or nil.
func (t *Tracker) Job(id protocol.JobID) *Job { return t.jobs[id] }

// Len counts the open jobs.
func (t *Tracker) Len() int { return len(t.jobs) }

// Jobs yields the open jobs in the order of their submission.
func (t *Tracker) Jobs() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for job := t.oldest; job != nil; job = job.newer {
			if !yield(job) {
				return
			}
		}
	}
}

// Running counts the running jobs. It needs Config.Progress.
func (t *Tracker) Running() int { return t.running }

// Queued counts the open jobs that are not running, by the scheduler that has
// them. It needs Config.Progress. The map is the Tracker's own.
func (t *Tracker) Queued() map[protocol.Address]int { return t.queued }

func (t *Tracker) follows(id protocol.JobID) bool {
	return t.config.Follow == nil || t.config.Follow(id)
}

func (t *Tracker) newJob() *Job {
	if len(t.spare) == 0 {
		return new(Job)
	}
	job := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	return job
}

// discard takes a job of which nothing more will be said.
func (t *Tracker) discard(job *Job) {
	if t.config.Reuse {
		*job = Job{}
		t.spare = append(t.spare, job)
	}
}

func (t *Tracker) add(job *Job) {
	t.jobs[job.ID] = job
	job.older = t.newest
	if t.newest == nil {
		t.oldest = job
	} else {
		t.newest.newer = job
	}
	t.newest = job
	t.count(job, 1)
}

func (t *Tracker) remove(job *Job) {
	t.count(job, -1)
	delete(t.jobs, job.ID)
	if job.older == nil {
		t.oldest = job.newer
	} else {
		job.older.newer = job.newer
	}
	if job.newer == nil {
		t.newest = job.older
	} else {
		job.newer.older = job.older
	}
	job.older, job.newer = nil, nil
}

// move is the only way to change an open job's scheduler or phase, so that the
// counts stay in step.
func (t *Tracker) move(job *Job, to protocol.Address, phase Phase) {
	t.count(job, -1)
	job.At, job.Phase = to, phase
	t.count(job, 1)
}

func (t *Tracker) count(job *Job, change int) {
	if !t.config.Progress {
		return
	}
	if job.Phase == Running {
		t.running += change
		return
	}
	t.queued[job.At] += change
	if t.queued[job.At] == 0 {
		delete(t.queued, job.At) // metaschedulers come and go
	}
}
