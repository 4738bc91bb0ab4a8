package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// Patience says when a process that owes a reply is given up. A zero field
// takes the default.
//
// None of it is plain wall time, which a loaded machine would use up. Beats are
// counted as we see them, so they stop while we or the bus are held up ourselves.
type Patience struct {
	// Beat is how often the process is looked at.
	Beat time.Duration
	// Beats is how many may pass in a row with no sign of work.
	Beats int
	// CPU is how much processor time one request may take.
	CPU time.Duration
}

func (p Patience) orDefault() Patience {
	return Patience{Beat: cmp.Or(p.Beat, time.Second), Beats: cmp.Or(p.Beats, 30), CPU: cmp.Or(p.CPU, 5*time.Minute)}
}

const (
	// stoppedBeats is how long a process may stay stopped by a signal.
	stoppedBeats = 3
	// leastWork is more CPU time than answering pulses takes.
	leastWork = 50 * time.Millisecond
)

// A state is what the operating system says of a process.
type state int

const (
	unknown  state = iota // it is on another machine
	asleep                // or the system does not say
	stopped               // by a signal
	runnable              // or it waits for a disk or a debugger
)

// A local is a Process of this machine.
type local interface{ state() state }

// A sighting is what one beat has shown of a process.
type sighting struct {
	pulse *pulse // nil if none came
	state state
	// cutOff says that the bus cannot carry a pulse, or that the process is on
	// another machine and has never been heard: it may still wait for its host.
	cutOff bool
}

var errLoop = errors.New("it seems to loop")

// A judge follows one request from beat to beat.
type judge struct {
	Patience
	idle, stopped int
	worked        time.Duration // the CPU time at the last sign of work
}

// see returns why the process should be given up, or nil.
func (j *judge) see(s sighting) error {
	if j.stopped++; s.state != stopped {
		j.stopped = 0
	}
	j.idle++
	switch p := s.pulse; {
	case j.stopped == stoppedBeats:
		return errors.New("it was stopped by a signal")
	case p != nil && p.Working && p.CPU > j.CPU:
		return fmt.Errorf("%w: it used %v of processor time on one message", errLoop, j.CPU)
	case p != nil && (!p.Working || p.CPU >= j.worked+leastWork):
		j.idle, j.worked = 0, p.CPU
	case s.cutOff, s.state == runnable && p == nil:
		j.idle = 0
	case j.idle >= j.Beats && s.state != runnable:
		return fmt.Errorf("it hung: it showed no sign of work for %v", time.Duration(j.Beats)*j.Beat)
	}
	return nil
}

// watch looks at a process that is slow to reply, until ctx is done. It returns
// why the process should be given up, or nil.
func (w *worker) watch(ctx context.Context, patience Patience) error {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	pulses := make(chan *pulse)
	wg.Go(func() { w.takePulses(ctx, pulses) })

	for j := (judge{Patience: patience}); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(patience.Beat):
		}
		var s sighting
		if l, ok := w.process.(local); ok {
			s.state = l.state()
		}
		select {
		case s.pulse = <-pulses:
		default:
			s.cutOff = s.state == unknown && !w.rounds.Heard() || !w.rounds.BusWorks(ctx, patience.Beat)
		}
		if err := j.see(s); err != nil {
			return err
		}
	}
}

// takePulses waits for each pulse as long as it takes, so a late one counts too.
func (w *worker) takePulses(ctx context.Context, pulses chan<- *pulse) {
	for {
		p := new(pulse)
		data, err := w.pulses.Call(ctx, nil)
		if err != nil || protocol.Decode(data, p) != nil {
			return
		}
		select {
		case pulses <- p:
		case <-ctx.Done():
			return
		}
	}
}
