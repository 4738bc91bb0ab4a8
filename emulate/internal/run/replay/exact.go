package replay

import "github.com/gridstage/gridstage/protocol"

// exact checks a trace of today's revision: the actors must send the recorded
// messages, byte for byte and step for step.
type exact struct {
	*Player
	past past
}

func (x *exact) advance(until protocol.Time) (protocol.Time, error) {
	if err := x.record.load(x.inject); err != nil {
		return protocol.Never, err
	}
	at, step := x.clock.Next()
	due := min(at, x.record.time())
	x.ended = x.record.endsBefore(at, step)
	switch {
	case x.ended || due > until:
		return protocol.Never, nil
	case at == protocol.Never:
		return protocol.Never, x.difference(&x.record.step[0], nil)
	}
	return due, nil
}

// inject lets in a recorded message, unless an actor here has to send it.
func (x *exact) inject(e *protocol.Envelope) {
	if only := x.options.Actor; e.From.Outside() || only != "" && e.From != only {
		x.clock.Inject(e)
	}
}

func (x *exact) observe(step []protocol.Envelope) ([]protocol.Envelope, error) {
	recorded := x.record.step
	if x.record.mayLackRest(&step[0]) {
		step = step[:min(len(step), len(recorded))]
	}
	for i := range max(len(step), len(recorded)) {
		was, is := item(recorded, i), item(step, i)
		if !same(was, is) {
			return nil, x.difference(was, is)
		}
		x.past.add(was)
	}
	x.record.step = recorded[:0]
	if x.outputs == nil {
		return step, nil
	}
	return step, x.outputs.observe(step)
}

func item(step []protocol.Envelope, i int) *protocol.Envelope {
	if i < len(step) {
		return &step[i]
	}
	return nil
}

func (x *exact) difference(was, is *protocol.Envelope) error {
	return x.past.difference([2]string{"recorded", "replayed"}, was, is)
}

func (*exact) failed(err error) error { return err }

func (x *exact) conclude(r *Result, cause error) (unfinished, verdict error) {
	r.Messages = x.past.count
	return cause, nil
}
