package engine

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// Each hand-over wakes a core, and what waits for one is kept in memory. It comes with
// whichever of these is reached first.
const (
	messagesPerHandOver = 4096
	outcomesPerHandOver = 1024
	bytesPerHandOver    = 512 << 10
)

// A recording feeds a Recorder. It may do so on another core and some messages behind
// the clock, because nobody changes a message.
type recording struct {
	// Recorder may be used only after catchUp, and until the next observe.
	*results.Recorder
	// lags allows that. An error of the recorder then comes some messages late.
	lags bool
	// mostOpen is at least the number of open jobs, and ended at most that of the others.
	mostOpen, ended int

	gathered, handedOver []protocol.Envelope
	load                 load // of what is gathered
	feeder               errgroup.Group
	err                  error // the first
}

// A load is what messages hold, as far as that is known without decoding them.
type load struct {
	// mostJobs is at least the number of jobs that they bring.
	mostJobs        int
	outcomes, bytes int
}

var submitKind, outlivedKind = new(protocol.Submit).Kind(), new(protocol.Outlived).Kind()

func (l *load) add(e *protocol.Envelope) {
	l.bytes += len(e.Body)
	switch m := e.Message.(type) {
	case *protocol.Submit:
		l.mostJobs += len(m.Jobs)
	case *protocol.Ended:
		l.outcomes += len(m.Outcomes)
	default:
		if e.Kind == submitKind || e.Kind == outlivedKind {
			l.mostJobs += max(len(e.Body), 1)
		}
	}
}

func (r *recording) observe(step []protocol.Envelope) error {
	if !r.lags {
		r.err = r.Observe(step)
		return r.wait()
	}
	before := r.load.mostJobs
	for i := range step {
		r.load.add(&step[i])
	}
	r.mostOpen += r.load.mostJobs - before
	r.gathered = append(r.gathered, step...)
	if len(r.gathered) < messagesPerHandOver && r.load.outcomes < outcomesPerHandOver && r.load.bytes < bytesPerHandOver {
		return nil
	}
	if err := r.wait(); err != nil {
		return err
	}
	r.gathered, r.handedOver, r.load = r.handedOver[:0], r.gathered, load{}
	r.feeder.Go(func() error { return r.feed(r.handedOver) })
	return nil
}

// catchUp returns when the recorder has had every message, or has failed.
func (r *recording) catchUp() error {
	if err := r.wait(); err != nil {
		return err
	}
	r.err = r.feed(r.gathered)
	r.gathered, r.load = r.gathered[:0], load{}
	return r.wait()
}

// wait returns when the recorder has had all that was handed over.
func (r *recording) wait() error {
	r.err = cmp.Or(r.err, r.feeder.Wait())
	r.mostOpen, r.ended = r.Open()+r.load.mostJobs, r.Ended()
	return r.err
}

func (r *recording) feed(messages []protocol.Envelope) error {
	defer clear(messages)
	return r.Observe(messages)
}
