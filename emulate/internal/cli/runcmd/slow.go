package runcmd

import (
	"io"
	"math"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// deepQueue is the length from which a queue can be what makes a run slow.
	deepQueue = 500
	// A run is slow if it has taken slowInAll while a queue was deep, and slowPerStart
	// for each start meanwhile. That is many times what a job costs otherwise.
	slowInAll    = 5 * time.Second
	slowPerStart = time.Millisecond
	// longestStep is the most that one step counts, since the run may have been paused.
	longestStep = time.Second
)

var (
	configKind  = new(protocol.BatchConfig).Kind()
	waitingKind = new(protocol.Waiting).Kind()
	startKind   = new(protocol.Start).Kind()
)

// A depthAdviser says once that a deep queue makes the run slow. It only observes, so
// the trace does not depend on it.
type depthAdviser struct {
	out   io.Writer
	pacer *clock.Pacer
	said  bool

	// unbounded has the names of the sites that a depth would make faster. Deep has the
	// lengths of their queues that are deep. Both are by batch system.
	unbounded map[protocol.Address]string
	deep      map[protocol.Address]int

	// spent and starts count only while some queue is deep.
	lastStep time.Time
	spent    time.Duration
	starts   int
}

func newDepthAdviser(out io.Writer, pacer *clock.Pacer) *depthAdviser {
	return &depthAdviser{out: out, pacer: pacer, unbounded: map[protocol.Address]string{}, deep: map[protocol.Address]int{}}
}

// Observe implements engine.Observer.
func (a *depthAdviser) Observe(step []protocol.Envelope) error {
	if a.said {
		return nil
	}
	wasDeep := len(a.deep) > 0
	for i := range step {
		if err := a.follow(&step[i]); err != nil {
			return err
		}
	}
	if len(a.deep) == 0 {
		return nil
	}
	now := time.Now()
	if wasDeep && math.IsInf(a.pacer.Pace().Speed, 1) {
		a.spent += min(now.Sub(a.lastStep), longestStep)
	}
	a.lastStep = now
	if a.spent >= max(slowInAll, time.Duration(a.starts)*slowPerStart) {
		a.advise()
	}
	return nil
}

// follow keeps the lengths of the queues. A job that arrives is told how many are ahead.
func (a *depthAdviser) follow(e *protocol.Envelope) error {
	switch {
	case e.Kind == configKind:
		config, err := protocol.Open[protocol.BatchConfig](e)
		if err != nil {
			return err
		}
		delete(a.unbounded, e.To)
		delete(a.deep, e.To)
		if depthWouldHelp(config) {
			a.unbounded[e.To] = config.Site
		}
	case e.Kind == waitingKind:
		m, err := protocol.Open[protocol.Waiting](e)
		if err != nil {
			return err
		}
		for i := range m.Jobs {
			if m.Jobs[i].Ahead >= deepQueue && a.unbounded[e.From] != "" {
				a.deep[e.From] = m.Jobs[i].Ahead + 1
			}
		}
	case len(a.deep) > 0 && e.Kind == startKind:
		return a.countStarts(e)
	}
	return nil
}

func depthWouldHelp(config *protocol.BatchConfig) bool {
	switch config.Policy {
	case "fcfs", "slurm": // the first plans for one job, and the second has depths of its own
		return false
	case "easy": // whose time goes into ordering and admitting all jobs, if it has to
		hasLimits := config.Accounting != nil && len(config.Accounting.Limits) > 0
		return config.Depth == 0 && config.Order == "" && config.Admit == "" && !hasLimits
	}
	return config.Depth == 0
}

func (a *depthAdviser) countStarts(e *protocol.Envelope) error {
	m, err := protocol.Open[protocol.Start](e)
	if err != nil {
		return err
	}
	a.starts += len(m.Runs)
	a.deep[e.From] -= len(m.Runs)
	if a.deep[e.From] < deepQueue {
		delete(a.deep, e.From)
	}
	return nil
}

func (a *depthAdviser) advise() {
	var deepest protocol.Address
	for batch, length := range a.deep {
		if length > a.deep[deepest] {
			deepest = batch
		}
	}
	a.said = true
	terminal.Say(a.out, "this run is slow because site %s plans for all its %d or so queued jobs; "+
		"--set batch.depth=200 plans only for the first, which may change the schedule", a.unbounded[deepest], a.deep[deepest])
}
