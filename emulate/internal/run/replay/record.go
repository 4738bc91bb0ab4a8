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

// load reads the next step if it has not been read, and shows each its messages.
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
			each(e)
		}
		e, err, more := r.pull()
		if err != nil {
			return err
		}
		if r.ahead, r.ended = e, !more; more {
			r.last = placeOf(e)
		}
	}
	return nil
}

// time returns that of the loaded step, or Never.
func (r *record) time() protocol.Time {
	if len(r.step) == 0 {
		return protocol.Never
	}
	return r.step[0].Time
}

// endsBefore reports whether the record has been played, and says nothing of a step.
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
