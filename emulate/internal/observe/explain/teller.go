package explain

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// A teller hears all messages in order, and writes the story of one job.
type teller struct {
	id       protocol.JobID
	story    *Story
	handlers map[string]handler
	message  *protocol.Envelope // the one being heard
	now      protocol.Time

	job       *protocol.Job // nil until it is submitted
	planned   *protocol.Job // as its workload has it
	outcome   *protocol.Outcome
	restarted bool // the grid was, and the story has yet to say so

	sites   map[string]*site
	queued  *wait  // nil unless it is in a batch system's queue
	running string // where, or nothing
	placement
	classified protocol.Envelope // the last of its kind
}

type handler struct {
	hear func() error
	// always asks for the messages that do not name the job too.
	always bool
}

func newTeller(id protocol.JobID) *teller {
	t := &teller{id: id, story: &Story{Job: id}, handlers: map[string]handler{}}
	on(t, t.page)
	onAll(t, t.submit)
	on(t, t.waiting)
	on(t, t.cancel)
	onAll(t, t.start)
	onAll(t, t.kill)
	onAll(t, t.done)
	onAll(t, t.nodesChanged)
	on(t, t.ended)
	on(t, t.launch)
	t.hearKoala()
	t.hearClassifier()
	return t
}

// on has the teller call hear with the messages of a type that name the job.
func on[M any, P interface {
	*M
	protocol.Message
}](t *teller, hear func(P)) {
	t.handlers[P(nil).Kind()] = handler{hear: func() error {
		m, err := protocol.Open[M, P](t.message)
		if err == nil {
			hear(m)
		}
		return err
	}}
}

// onAll is like on, for all the messages of the type.
func onAll[M any, P interface {
	*M
	protocol.Message
}](t *teller, hear func(P)) {
	on(t, hear)
	kind := P(nil).Kind()
	t.handlers[kind] = handler{t.handlers[kind].hear, true}
}

// beginSegment forgets the grid, whose actors are all new.
func (t *teller) beginSegment() {
	t.sites, t.queued, t.running, t.restarted = map[string]*site{}, nil, "", len(t.story.Events) > 0
	t.placement = placement{ceded: map[string]protocol.NodeSet{}}
}

func (t *teller) hear(e *protocol.Envelope) error {
	t.message, t.now = e, e.Time
	h, known := t.handlers[e.Kind]
	switch {
	case !h.always && !bytes.Contains(e.Body, []byte(t.id)):
	case known:
		return h.hear()
	default:
		// The message is that of a user's own actor, or of a later release.
		for _, why := range show.Reasons(e, string(t.id)) {
			t.say("%s sent %q to %s because %s.", e.From, e.Kind, e.To, why)
		}
	}
	return nil
}

func (t *teller) say(format string, args ...any) {
	if t.restarted {
		t.restarted = false
		t.story.Events = append(t.story.Events, Event{0, protocol.Operator, "The grid began a new epoch, in which time starts again from 0."})
	}
	t.story.Events = append(t.story.Events, Event{t.now, t.message.From, fmt.Sprintf(format, args...)})
}

// sayOf is say, if the job is ours. Its id may also be the beginning of another's.
func (t *teller) sayOf(job protocol.JobID, format string, args ...any) {
	if job == t.id {
		t.say(format, args...)
	}
}

func (t *teller) finish() *Story {
	t.story.Summary = fmt.Sprintf("Job %s %s.", t.id, t.summary())
	return t.story
}

func (t *teller) summary() string {
	switch o := t.outcome; {
	case t.job == nil && t.planned != nil:
		return fmt.Sprintf("was to be submitted at %v, and the trace ends at %v", t.planned.Submit, t.now)
	case t.job == nil:
		return "was never submitted"
	case o == nil && t.restarted:
		return "had not ended when its epoch did, and no later trace has it; `gridstage jobs` knows its state"
	case o == nil && t.running != "":
		return fmt.Sprintf("is running on %s where the trace ends, at %v", t.running, t.now)
	case o == nil:
		return fmt.Sprintf("is waiting where the trace ends, at %v", t.now)
	case o.Attempts == 0:
		return "never started: it " + verdict(o)
	case o.Attempts == 1:
		return fmt.Sprintf("waited %s, ran for %s on %s, and %s", since(t.job.Submit, o.Start), since(o.Start, o.Finish), sitesOf(o), verdict(o))
	default:
		return fmt.Sprintf("was started %d times on %s, and %s %s after its submission", o.Attempts, sitesOf(o),
			strings.TrimSuffix(verdict(o), because(o.Reason)), since(t.job.Submit, o.Finish))
	}
}

func since(from, to protocol.Time) string { return units.Human(to.Sub(from)) }
