package explain

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// An explainer reads all messages in order, and writes the story of one job. What
// happened to that job and to the others it learns from jobstate. It reads for
// itself only the offers, refusals and verdicts that change no job's state.
type explainer struct {
	*subject
	story   *Story
	jobs    *jobstate.Tracker
	remarks map[string]func(*protocol.Envelope) error // by kind of message
	message *protocol.Envelope                        // the one being read
	now     protocol.Time

	planned *protocol.Job // as its workload has it
	job     *jobstate.Job // nil until it is submitted
	outcome *protocol.Outcome
	// starts counts its attempts, ranOn holds their sites, and runsOn says where the
	// present one is.
	starts int
	ranOn  []string
	runsOn string
	// epochs counts those in which it was open.
	epochs int
	// runs holds the classifier's runs by their public ids, if the subject is a task.
	runs map[protocol.JobID]bool
	// array is nil unless the subject is a job array.
	array *arrayTally

	epoch
}

// An epoch is what is forgotten when a standing grid's actors begin anew.
type epoch struct {
	numbering numbering
	// ids are those under which the epoch's actors know the job.
	ids []protocol.JobID
	// unannounced says that the story has yet to tell of the new epoch.
	unannounced bool

	stay     *stay     // nil unless the job is in a batch system's queue
	lastWait *lastWait // nil until a scheduler has said why it waits now
	dependencies
	freed map[string]*freed
	// ceded holds by site the nodes that the job gave up while it ran, and that no
	// job has taken since.
	ceded      map[string]protocol.NodeSet
	classified map[protocol.Address]*classification // the last from each classifier
}

func newExplainer(s *subject) *explainer {
	x := &explainer{
		subject: s, story: &Story{Job: s.id},
		remarks: map[string]func(*protocol.Envelope) error{}, runs: map[protocol.JobID]bool{},
	}
	if s.isArray {
		x.array = &arrayTally{states: map[protocol.JobID]protocol.State{}}
	}
	x.jobs = jobstate.New(jobstate.Config{Progress: true, OnEvent: x.onEvent, OnNodes: x.nodesChanged, OnWorker: x.workerChanged})
	remarkOn(x, x.page)
	remarkOn(x, x.cancel)
	remarkOn(x, x.requested)
	remarkOn(x, func(*protocol.Evict) {}) // the kill that follows gives its reason
	x.remarkOnKoala()
	x.remarkOnClassifier()
	return x
}

// remarkOn has the explainer call remark with the messages of a type that may name the job.
func remarkOn[M any, P interface {
	*M
	protocol.Message
}](x *explainer, remark func(P)) {
	x.remarks[P(nil).Kind()] = func(e *protocol.Envelope) error {
		m, err := protocol.Open[M, P](e)
		if err == nil {
			remark(m)
		}
		return err
	}
}

// beginEpoch is called before each trace.
func (x *explainer) beginEpoch(numbers numbering) {
	x.jobs.Reset()
	x.epoch = epoch{
		numbering: numbers, ids: []protocol.JobID{x.id}, unannounced: len(x.story.Events) > 0,
		freed: map[string]*freed{}, ceded: map[string]protocol.NodeSet{}, classified: map[protocol.Address]*classification{},
	}
	for id, number := range numbers {
		if number == x.id {
			x.ids = append(x.ids, id)
		}
	}
}

// is reports whether an id is that of the story's job.
func (x *explainer) is(id protocol.JobID) bool { return x.numbering.public(id) == x.id }

func (x *explainer) read(e *protocol.Envelope) error {
	x.message, x.now = e, e.Time
	if err := x.jobs.Apply(e); err != nil || x.array != nil {
		return err
	}
	if e.Kind == classifiedKind {
		x.classified[e.From] = &classification{message: *e}
		return nil
	}
	if remark, known := x.remarks[e.Kind]; known {
		if x.mayName(e) {
			return remark(e)
		}
	} else if !jobstate.Reads(e.Kind) && x.mayName(e) {
		// The message is that of a user's own actor, or of a later release.
		for _, id := range x.ids {
			for _, why := range show.Reasons(e, string(id)) {
				x.say("%s sent %q to %s because %s.", e.From, e.Kind, e.To, why)
			}
		}
	}
	return nil
}

// mayName reports whether a message has the id of the job or its task among its bytes.
func (x *explainer) mayName(e *protocol.Envelope) bool {
	for _, id := range x.ids {
		if bytes.Contains(e.Body, []byte(id)) {
			return true
		}
	}
	return x.task != "" && bytes.Contains(e.Body, []byte(x.task))
}

func (x *explainer) onEvent(e *jobstate.Event) error {
	switch {
	case e.Job == nil:
	case x.array != nil:
		if id := x.numbering.public(e.Job.ID); arrayOf(id) == x.id {
			x.tellMember(id, e)
		}
	case x.is(e.Job.ID):
		x.tell(e)
	default:
		x.noteOther(e)
	}
	return nil
}

// tell adds an event of the story's own job.
func (x *explainer) tell(e *jobstate.Event) {
	switch e.Kind {
	case jobstate.Submitted:
		x.submitted(e)
	case jobstate.Outlived:
		x.outlived(e)
	case jobstate.Sent:
		x.sent(e)
	case jobstate.Waiting:
		x.waiting(e.Wait)
	case jobstate.Placed:
		x.placed("placed it", e.Placement)
	case jobstate.Moved:
		x.placed("moved it", e.Placement)
	case jobstate.Granted:
		x.granted(e)
	case jobstate.Started:
		x.started(e)
	case jobstate.Launched:
		x.launched(e)
	case jobstate.Released:
		x.released(e)
	case jobstate.Killed:
		x.killed(e)
	case jobstate.Requeued:
		x.requeued(e)
	case jobstate.Returned:
		x.returned(e)
	case jobstate.Resized:
		x.resized(e.Resize)
	case jobstate.Ended:
		x.ended(e)
	}
}

// noteOther takes an event of another job, which may bear on the story's.
func (x *explainer) noteOther(e *jobstate.Event) {
	switch e.Kind {
	case jobstate.Submitted, jobstate.Sent:
		x.stay.arrive(e.Job)
	case jobstate.Granted:
		x.taken(e)
	case jobstate.Started:
		x.taken(e)
		x.otherStarted(e)
	case jobstate.Released:
		x.noteFreed(e)
	case jobstate.Ended:
		x.otherEnded(e.Job.ID)
	}
	if task := e.Job.Task; task != nil && task.ID == x.id || x.runs[x.numbering.public(e.Job.ID)] {
		x.tellRun(e)
	}
}

func (x *explainer) say(format string, args ...any) {
	x.announceEpoch()
	x.story.Events = append(x.story.Events, x.event(x.renameJobs(fmt.Sprintf(format, args...))))
}

// event returns a text with the time and the sender of the message that is being read.
func (x *explainer) event(text string) Event {
	return Event{Time: x.now, Date: x.date(x.now), Actor: x.message.From, Text: text}
}

func (x *explainer) announceEpoch() {
	if x.unannounced {
		x.unannounced = false
		x.story.Events = append(x.story.Events, Event{Actor: protocol.Operator, Text: "The grid began a new epoch, in which time starts again from 0."})
	}
}

// hasEnded reports whether the rest of a trace that is cut short cannot matter to the story.
func (x *explainer) hasEnded() bool {
	if x.array != nil {
		return x.array.ended()
	}
	return x.outcome != nil || len(x.runs) > 0
}

// hasJustSaid reports whether the last event is of this instant, and ends with some text.
func (x *explainer) hasJustSaid(ending string) bool {
	events := x.story.Events
	return len(events) > 0 && events[len(events)-1].Time == x.now && strings.HasSuffix(events[len(events)-1].Text, ending)
}

// sayOf is say, if the job is the story's. Its id may also be the beginning of another's.
func (x *explainer) sayOf(job protocol.JobID, format string, args ...any) {
	if x.is(job) {
		x.say(format, args...)
	}
}
