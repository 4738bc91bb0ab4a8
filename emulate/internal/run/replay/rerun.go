package replay

import (
	"errors"
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// rerun checks a trace of another revision. The results are written from the record.
// Today's actors get the recorded inputs, instant by instant, and each job must be
// submitted, start and end as it did.
type rerun struct {
	*Player
	jobs    *comparison
	replies *replies
	// now is the instant that both sides have begun, if begun is set.
	now   protocol.Time
	begun bool
	// asksOutside says that the record has answers of outside schedulers.
	asksOutside bool
	// gaveUp says why the rest of the record is not compared.
	gaveUp string
}

func newRerun(p *Player) *rerun {
	// The first release's grid moved queued jobs between real sites by itself, and those
	// moves are inputs. Today's metascheduler must not make them a second time.
	if header := &p.recording.Header; header.Live && header.Revision == trace.FirstRevision {
		p.stage.withheld = (*protocol.Recall)(nil).Kind()
	}
	return &rerun{Player: p, jobs: newComparison(), replies: newReplies(p.recording.Reader, protocol.Never)}
}

func (r *rerun) advance(until protocol.Time) (protocol.Time, error) {
	for !r.ended {
		if next, _ := r.clock.Next(); r.begun && next == r.now {
			return r.now, nil
		}
		r.jobs.commit()
		if err := r.record.load(nil); err != nil {
			return protocol.Never, err
		}
		next, _ := r.clock.Next()
		due := min(next, r.record.time())
		switch {
		case r.recording.Header.Live && len(r.jobs.unmatched) > 0:
			// The workers' reports are about the jobs that the recorded actors gave them.
			return protocol.Never, r.giveUp(fmt.Sprintf("Nothing after %v was compared, since the workers and users answered to other decisions.", r.now))
		case r.record.time() == protocol.Never && !r.mayOverrun(due):
			r.ended = true
		case due > until:
			return protocol.Never, nil
		default:
			if err := r.begin(due); err != nil {
				return protocol.Never, err
			}
		}
	}
	return protocol.Never, nil
}

// mayOverrun reports whether today's actors may play an instant after the record's
// end, to show when the jobs end that are late. They get as long again as the record.
func (r *rerun) mayOverrun(at protocol.Time) bool {
	end := r.record.last.time
	return !r.record.brokenOff() && !r.recording.Header.Live && r.jobs.replayed.Len() > 0 &&
		at != protocol.Never && at <= end.Add(protocol.Duration(end))
}

// begin takes an instant from the record, if that has it, and lets in its inputs.
func (r *rerun) begin(instant protocol.Time) error {
	r.now, r.begun = instant, true
	if r.record.time() != instant {
		return nil
	}
	messages, err := r.record.instant()
	if err != nil {
		return err
	}
	// An instant that may lack messages says nothing of what did not happen in it.
	r.ended = r.record.brokenOff()
	if r.ended {
		return r.write(messages)
	}
	for _, e := range messages {
		r.asksOutside = r.asksOutside || e.From == protocol.External
		if e.From.Outside() && !isPort(e.From) {
			e.Step = 0
			r.clock.Inject(&e)
		}
	}
	return errors.Join(r.write(messages), r.jobs.recorded.Observe(messages))
}

func (r *rerun) write(messages []protocol.Envelope) error {
	if r.outputs == nil {
		return nil
	}
	return r.outputs.observe(messages)
}

func (r *rerun) observe(step []protocol.Envelope) ([]protocol.Envelope, error) {
	return step, r.jobs.replayed.Observe(step)
}

func (r *rerun) failed(err error) error {
	if r.replies.missing != nil {
		return r.giveUp(fmt.Sprintf("Nothing from %v on was compared: %v.", r.now, r.replies.missing))
	}
	if _, isActor := errors.AsType[*clock.Failure](err); isActor {
		return errors.Join(err, r.giveUp(fmt.Sprintf("Nothing from %v on was compared, since an actor failed.", r.now)))
	}
	return err
}

// giveUp ends the comparison with the last whole instant, and writes the results of
// the rest of the record.
func (r *rerun) giveUp(why string) error {
	r.gaveUp = why
	if err := writeRest(r.record, r.write); err != nil {
		return err
	}
	r.ended = true
	return nil
}

func writeRest(record *record, write func([]protocol.Envelope) error) error {
	for {
		messages, err := record.instant()
		if err != nil || len(messages) == 0 {
			return err
		}
		if err := write(messages); err != nil {
			return err
		}
	}
}

func (r *rerun) conclude(result *Result, cause error) (unfinished, verdict error) {
	r.replies.stop()
	result.Jobs = r.jobs.ended
	note := func(holds bool, text string) {
		if holds {
			result.Unchecked = append(result.Unchecked, text)
		}
	}
	note(true, "The messages themselves, and the reasons in them, were not compared.")
	note(r.asksOutside, "Outside schedulers did not run: the same questions got their recorded answers.")
	note(r.recording.Header.Live, "What the standing grid did outside its actors, such as when it let a job in, was taken from the record.")
	note(r.stage.didWithhold, "Jobs were moved to idle sites when the recorded grid moved them, and not when today's metascheduler would have.")
	note(r.gaveUp != "", r.gaveUp)
	open := r.jobs.recorded.Len()
	note(r.gaveUp == "" && open > 0, fmt.Sprintf("The end of %s, which comes after %v, was not compared.", units.Count(open, "job"), r.now))
	if r.ended {
		cause = nil // the results are the record's, however today's actors fared
	}
	return cause, r.jobs.mismatch()
}
