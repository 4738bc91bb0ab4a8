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
	configKind   = new(protocol.BatchConfig).Kind()
	waitingKind  = new(protocol.Waiting).Kind()
	startKind    = new(protocol.Start).Kind()
	forecastKind = new(protocol.Forecast).Kind()
)

// A depthAdviser says once that a deep queue makes the run slow. It only observes, so
// the trace does not depend on it.
type depthAdviser struct {
	out   io.Writer
	pacer *clock.Pacer
	said  bool

	// sites, and the lengths of those queues that are deep, are by batch system.
	sites map[protocol.Address]*site
	deep  map[protocol.Address]int

	// spent and starts count only while some queue is deep.
	lastStep time.Time
	spent    time.Duration
	starts   int
}

func newDepthAdviser(out io.Writer, pacer *clock.Pacer) *depthAdviser {
	return &depthAdviser{out: out, pacer: pacer, sites: map[protocol.Address]*site{}, deep: map[protocol.Address]int{}}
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
		a.sites[e.To] = &site{BatchConfig: config}
		delete(a.deep, e.To)
	case e.Kind == forecastKind && a.sites[e.From] != nil:
		a.sites[e.From].forecasts = true
	case e.Kind == waitingKind:
		m, err := protocol.Open[protocol.Waiting](e)
		if err != nil {
			return err
		}
		for i := range m.Jobs {
			if m.Jobs[i].Ahead >= deepQueue && a.sites[e.From].mayBeSlow() {
				a.deep[e.From] = m.Jobs[i].Ahead + 1
			}
		}
	case len(a.deep) > 0 && e.Kind == startKind:
		return a.countStarts(e)
	}
	return nil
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
	s := a.sites[deepest]
	if s.depthWouldHelp() {
		terminal.Say(a.out, "this run is slow because site %s plans for all its %d or so queued jobs; "+
			"--set batch.depth=200 plans only for the first, which may change the schedule", s.Site, a.deep[deepest])
		return
	}
	terminal.Say(a.out, "this run is slow because site %s goes through all its %d or so queued jobs again and again; "+
		"batch.depth does not bound that under its policy, so submit fewer jobs or give it more nodes", s.Site, a.deep[deepest])
}

// A site is what decides the cost of a deep queue.
type site struct {
	*protocol.BatchConfig
	// forecasts says that it plans its queue for a metascheduler too.
	forecasts bool
}

// mayBeSlow is false for nil, which is what an actor that is no batch system has.
func (s *site) mayBeSlow() bool { return s != nil && (s.depthWouldHelp() || s.seesAll()) }

// seesAll reports whether its policy orders or admits all jobs, whatever the depth.
func (s *site) seesAll() bool {
	hasLimits := s.Accounting != nil && len(s.Accounting.Limits) > 0
	return s.Policy == "slurm" || s.Order != "" || s.Admit != "" || hasLimits
}

func (s *site) depthWouldHelp() bool {
	switch {
	case s.Depth > 0:
		return false
	case s.forecasts:
		return true
	case s.Policy == "fcfs", s.Policy == "slurm": // the first plans for one job, and the second has depths of its own
		return false
	}
	return s.Policy != "easy" || !s.seesAll()
}
