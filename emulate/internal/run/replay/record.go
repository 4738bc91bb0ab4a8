package replay

import (
	"iter"

	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// A record reads a trace one step at a time.
type record struct {
	reader *trace.Reader
	only   protocol.Address // if set, the messages of other actors are left out
	pull   func() (*protocol.Envelope, error, bool)
	stop   func()

	// step is the next to be played. It is empty from then until load.
	step []protocol.Envelope
	// ahead is the message after step, unless the trace has ended.
	ahead *protocol.Envelope
	ended bool
	// last is the place of the last message that was read, whoever it was for.
	last place

	messages []protocol.Envelope // what instant returned, kept for its memory
}

type place struct {
	time protocol.Time
	step int
}

func placeOf(e *protocol.Envelope) place { return place{e.Time, e.Step} }

func (p place) before(q place) bool { return p.time < q.time || p.time == q.time && p.step < q.step }

func newRecord(reader *trace.Reader, only protocol.Address) *record {
	r := &record{reader: reader, only: only}
	r.pull, r.stop = iter.Pull2(reader.Messages(0))
	return r
}

// load reads the next step if it has not been read, and calls each, unless it is nil,
// with every message of it.
func (r *record) load(each func(*protocol.Envelope)) error {
	if len(r.step) > 0 {
		return nil
	}
	for !r.ended {
		if e := r.ahead; e != nil && (r.only == "" || e.From == r.only || e.To == r.only) {
			if len(r.step) > 0 && placeOf(e) != placeOf(&r.step[0]) {
				break
			}
			r.step = append(r.step, *e)
			if each != nil {
				each(e)
			}
		}
		e, err, more := r.pull()
		if err != nil {
			return err
		}
		r.ahead, r.ended = e, !more
		if more {
			r.last = placeOf(e)
		}
	}
	return nil
}

// time returns the time of the loaded step, or Never if there is none.
func (r *record) time() protocol.Time {
	if len(r.step) == 0 {
		return protocol.Never
	}
	return r.step[0].Time
}

// endsBefore reports whether all of the record has been played, and it does not tell
// whether the run had the given step.
func (r *record) endsBefore(at protocol.Time, step int) bool {
	switch footer, next := r.reader.Footer, (place{at, step}); {
	case len(r.step) > 0:
		return false
	case footer == nil:
		return !next.before(r.last)
	case footer.Error != "" || r.reader.Header.Live:
		return r.last.before(next)
	}
	// A run that comes to its end finishes its last instant.
	return r.last.time < at
}

// mayLackRest reports whether the step of e is the last of a trace that was cut
// short. A block may end within a step.
func (r *record) mayLackRest(e *protocol.Envelope) bool {
	return r.ended && r.reader.Footer == nil && placeOf(e) == r.last
}

// instant returns all the steps of the next instant, or none at the record's end.
// They hold until the next call.
func (r *record) instant() ([]protocol.Envelope, error) {
	r.messages = r.messages[:0]
	err := r.load(nil)
	for now := r.time(); err == nil && len(r.step) > 0 && r.time() == now; err = r.load(nil) {
		r.messages, r.step = append(r.messages, r.step...), r.step[:0]
	}
	return r.messages, err
}

// brokenOff reports whether all of the record has been taken, and its last instant
// may lack messages.
func (r *record) brokenOff() bool {
	footer := r.reader.Footer
	return r.ended && len(r.step) == 0 && (footer == nil || footer.Error != "")
}
