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
// None of it is plain wall time, which a loaded machine would use up. Checks are
// counted as we make them, so they stop while we or the bus are held up ourselves.
type Patience struct {
	// Interval is how often the process is looked at.
	Interval time.Duration
	// Checks is how many looks in a row may find no sign of work.
	Checks int
	// CPU is how much processor time one request may take.
	CPU time.Duration
}

func (p Patience) orDefault() Patience {
	return Patience{Interval: cmp.Or(p.Interval, time.Second), Checks: cmp.Or(p.Checks, 30), CPU: cmp.Or(p.CPU, 5*time.Minute)}
}

const (
	// stoppedChecks is how many looks in a row may find a process stopped by a signal.
	stoppedChecks = 3
	// leastWork is more CPU time than answering heartbeats takes.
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

// An observation is what one check has shown of a process.
type observation struct {
	heartbeat *heartbeat // nil if none came
	state     state
	// cutOff says that the bus cannot carry a heartbeat, or that the process is on
	// another machine and has never been heard: it may still wait for its host.
	cutOff bool
}

var errLoop = errors.New("it seems to loop")

// A livenessCheck follows a process through the checks of one request.
type livenessCheck struct {
	Patience
	idle, stopped int
	worked        time.Duration // the CPU time at the last sign of work
}

// observe returns why the process should be given up, or nil.
func (c *livenessCheck) observe(o observation) error {
	c.stopped++
	if o.state != stopped {
		c.stopped = 0
	}
	c.idle++
	beat := o.heartbeat
	switch {
	case c.stopped == stoppedChecks:
		return errors.New("it was stopped by a signal")
	case beat != nil && beat.Working && beat.CPU > c.CPU:
		return fmt.Errorf("%w: it used %v of processor time on one message", errLoop, c.CPU)
	case beat != nil && (!beat.Working || beat.CPU >= c.worked+leastWork):
		c.idle, c.worked = 0, beat.CPU
	case o.cutOff, o.state == runnable && beat == nil:
		c.idle = 0
	case c.idle >= c.Checks && o.state != runnable:
		return fmt.Errorf("it hung: it showed no sign of work for %v", time.Duration(c.Checks)*c.Interval)
	}
	return nil
}

// checkLiveness looks at a process that is slow to reply, until ctx is done. It returns
// why the process should be given up, or nil.
func (in *instance) checkLiveness(ctx context.Context, patience Patience) error {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	heartbeats := make(chan *heartbeat)
	wg.Go(func() { in.askHeartbeats(ctx, heartbeats) })

	check := livenessCheck{Patience: patience}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(patience.Interval):
		}
		var o observation
		if l, ok := in.process.(local); ok {
			o.state = l.state()
		}
		select {
		case o.heartbeat = <-heartbeats:
		default:
			o.cutOff = o.state == unknown && !in.rounds.Heard() || !in.rounds.BusWorks(ctx, patience.Interval)
		}
		if err := check.observe(o); err != nil {
			return err
		}
	}
}

// askHeartbeats waits for each heartbeat as long as it takes, so a late one counts too.
func (in *instance) askHeartbeats(ctx context.Context, heartbeats chan<- *heartbeat) {
	for {
		p := new(heartbeat)
		data, err := in.heartbeats.Call(ctx, nil)
		if err != nil || protocol.Decode(data, p) != nil {
			return
		}
		select {
		case heartbeats <- p:
		case <-ctx.Done():
			return
		}
	}
}
