package engine

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// messagesPerHandOver weighs the waking of a core against the memory that messages keep. It is
// no time, so that a run stops for an error of the recorder at the same message at any speed.
const messagesPerHandOver = 256

// A recording feeds a Recorder some messages behind the clock, on another core if there is
// one. It can, because nobody changes a message.
type recording struct {
	// Recorder may be used only after catchUp, and until the next observe.
	*results.Recorder
	spareCore bool
	// mostOpen is at least the number of open jobs, and ended at most that of the others.
	mostOpen, ended int

	gathered, handedOver []protocol.Envelope
	// gatheredJobs is at least the number of jobs that the gathered messages bring.
	gatheredJobs int
	feeder       errgroup.Group
	err          error // the first
}

func (r *recording) observe(step []protocol.Envelope) error {
	for i := range step {
		jobs := mostJobsIn(&step[i])
		r.mostOpen, r.gatheredJobs = r.mostOpen+jobs, r.gatheredJobs+jobs
	}
	r.gathered = append(r.gathered, step...)
	if len(r.gathered) < messagesPerHandOver {
		return nil
	}
	if err := r.wait(); err != nil {
		return err
	}
	r.gathered, r.handedOver, r.gatheredJobs = r.handedOver[:0], r.gathered, 0
	if r.spareCore {
		r.feeder.Go(func() error { return r.feed(r.handedOver) })
	} else {
		r.err = r.feed(r.handedOver)
	}
	return nil
}

// catchUp returns when the recorder has had every message, or has failed.
func (r *recording) catchUp() error {
	if err := r.wait(); err != nil {
		return err
	}
	r.err = r.feed(r.gathered)
	r.gathered, r.gatheredJobs = r.gathered[:0], 0
	return r.wait()
}

// wait returns when the recorder has had all that was handed over.
func (r *recording) wait() error {
	r.err = cmp.Or(r.err, r.feeder.Wait())
	r.mostOpen, r.ended = r.Open()+r.gatheredJobs, r.Ended()
	return r.err
}

func (r *recording) feed(messages []protocol.Envelope) error {
	defer clear(messages)
	return r.Observe(messages)
}

var submitKind, outlivedKind = new(protocol.Submit).Kind(), new(protocol.Outlived).Kind()

// mostJobsIn bounds the jobs that a message brings, and does not decode it.
func mostJobsIn(e *protocol.Envelope) int {
	if e.Kind == outlivedKind {
		return 1
	}
	if e.Kind != submitKind {
		return 0
	}
	if submit, ok := e.Message.(*protocol.Submit); ok {
		return len(submit.Jobs)
	}
	return len(e.Body)
}
