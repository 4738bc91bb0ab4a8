// Package engine runs one scenario from its first message to its output files.
// It plays a session, and records its trace and results. It knows nothing of
// the command line, or of what any actor does.
package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Each is the number of processes that gives every actor its own.
const Each = -1

// flushEvery is how often a run that has a pace ends a block of its
// trace. At full speed only size does, so that the file has the same bytes each time.
const flushEvery = time.Second

// Options say how to run a scenario. Only Feeds, Standing and Rewire change its trace. With the zero
// Options it runs in this process, at full speed, and writes no files.
type Options struct {
	// Out is a folder that results.Prepare has made ready.
	Out string
	// Trace needs Out.
	Trace bool
	// Processes is Each, or how many share the actors. One is this process.
	Processes int
	// Cores is how many cores the run may use in this process. Zero is one.
	Cores int
	// Bus, if it has a URL, is a NATS server to use in place of an embedded one.
	Bus bus.Endpoint
	// Remote are the actors that wait for a host on that bus.
	Remote remote.Actors
	// Launcher wraps the one that starts the processes.
	Launcher func(pool.Launcher) pool.Launcher
	Pacer    *clock.Pacer
	// Feeds, if set, replace the scenario's workloads, and Skipped their count of
	// skipped rows. That is how the submissions of a trace are run again.
	Feeds   []scenario.Feed
	Skipped int
	// Overrides are the settings of the command line, for runtime.json.
	Overrides []string
	// Standing says that the run emulates an epoch of a standing grid, which had
	// RealSites beside those of the scenario.
	Standing  bool
	RealSites []results.Site
	// Rewire, if set, may change the session before it is opened.
	Rewire func(*session.Config)
	// PacedFrom is the time from which Pacer holds instants back. Those before it are
	// a past that is only played again.
	PacedFrom protocol.Time
	// Observers see every step after the trace and the results have.
	Observers []Observer
	// Progress is told the time and the number of ended jobs after each instant.
	Progress func(now protocol.Time, ended int)
	Log      *zap.Logger
}

// An Observer is what clock.Config.Observe describes.
type Observer interface {
	Observe(step []protocol.Envelope) error
}

// Result is what a run gives, beside its files.
type Result struct {
	*results.Summary
	Runtime Runtime
}

// Runtime is runtime.json: what may differ between two runs of a scenario.
type Runtime struct {
	Release     string  `json:"release"`
	WallSeconds float64 `json:"wall_seconds"`
	// StartupSeconds is the part of that until the first instant has been played.
	StartupSeconds float64 `json:"startup_seconds"`
	// Processes counts those that hosted actors, without the replaced ones.
	Processes     int     `json:"processes"`
	Restarts      int     `json:"restarts"`
	MaxLagSeconds float64 `json:"max_lag_seconds"`
	// Rounds counts the requests that the clock has sent over the bus and had to wait
	// for. Those that were in flight together count once.
	Rounds int `json:"rounds"`
	// Overrides holds each KEY=VALUE by which the command line changed the scenario.
	Overrides []string `json:"overrides,omitempty"`
}

type run struct {
	Options
	scenario *scenario.Scenario
	plan     *compile.Plan
	recorder recording
	trace    *trace.Writer
	pool     *pool.Pool
	began    time.Time
	runtime  Runtime
}

// Run runs a scenario. If that fails or ctx ends it, Run still writes what it
// has, and returns a partial Result beside the error.
func Run(ctx context.Context, s *scenario.Scenario, o Options) (result *Result, err error) {
	r := &run{Options: o, scenario: s, began: time.Now(), runtime: Runtime{Release: version.String(), Processes: 1, Overrides: o.Overrides}}
	r.Log, r.Pacer = cmp.Or(o.Log, zap.NewNop()), cmp.Or(o.Pacer, clock.NewPacer(math.Inf(1)))
	r.plan = compile.Scenario(s, compile.Options{Standing: o.Standing})
	if o.Feeds != nil {
		r.plan.Feeds = o.Feeds
	} else {
		r.Skipped = s.Skipped()
	}
	description := Describe(s)
	description.Sites = append(description.Sites, o.RealSites...)
	// Only a user's own actor can say what the recorder refuses, and such a run must stop at
	// the same message everywhere. A paced run has the time, and shows its progress.
	r.recorder.lags = o.Cores > 1 && len(s.Actors) == 0 && math.IsInf(r.Pacer.Pace().Speed, 1)
	if r.recorder.Recorder, err = results.NewRecorder(o.Out, description); err != nil {
		return nil, err
	}
	if err = r.openTrace(); err == nil {
		err = r.play(ctx)
	}
	return r.close(err)
}

func (r *run) openTrace() error {
	if !r.Trace {
		return nil
	}
	text, err := r.scenario.Text()
	if err != nil {
		return err
	}
	r.trace, err = trace.Create(filepath.Join(r.Out, results.TraceFile), trace.Header{
		Release: r.runtime.Release, Name: r.scenario.Name, Scenario: text, Skipped: r.Skipped, Live: r.Standing,
	})
	return err
}

func (r *run) play(ctx context.Context) (err error) {
	stage, closeStage, err := r.openStage()
	if err != nil {
		return err
	}
	defer closeStage()

	config := session.Config{Plan: r.plan, Stage: stage, Cores: r.Cores, Observe: r.observe, ByReference: !r.Trace, Log: r.Log}
	if r.Rewire != nil {
		r.Rewire(&config)
	}
	s := session.Open(ctx, config)
	defer func() { err = cmp.Or(err, s.Close()) }()
	if err := s.Instant(ctx); err != nil {
		return err
	}
	r.runtime.StartupSeconds = time.Since(r.began).Seconds()
	return r.loop(ctx, s)
}

// loop plays instants until no job is left and no producer can bring one.
func (r *run) loop(ctx context.Context, s *session.Session) error {
	flush := make(chan struct{}, 1)
	defer every(flushEvery, flush)()
	paced := false
	for {
		next, _ := s.Next()
		if next == protocol.Never || !s.Producing() {
			if err := r.recorder.catchUp(); err != nil || r.recorder.Open() == 0 {
				return err
			}
		}
		if next == protocol.Never {
			return r.stuck(s)
		}
		// Pacing begins only now, so that starting processes and playing the past are no lag.
		if !paced && next >= r.PacedFrom {
			r.Pacer.Restart(r.PacedFrom)
			paced = true
		}
		var err error
		switch {
		case r.trace != nil && paced && r.mustFlush(flush):
			err = r.trace.Flush()
		case !paced, r.Pacer.Wait(ctx, next, flush):
			err = s.Instant(ctx)
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case r.trace != nil:
			err = r.trace.Flush()
		}
		if err != nil {
			return err
		}
		if r.Progress != nil {
			r.Progress(s.Now(), r.recorder.ended)
		}
	}
}

// mustFlush reports whether a run that has a pace has been signalled to flush. The
// signal also ends a wait, but a run that lags never waits.
func (r *run) mustFlush(flush <-chan struct{}) bool {
	select {
	case <-flush:
		pace := r.Pacer.Pace()
		return pace.Paused || !math.IsInf(pace.Speed, 1)
	default:
		return false
	}
}

// every signals on c at intervals, until the function that it returns is called.
func every(interval time.Duration, c chan<- struct{}) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-tick:
			case <-done:
				return
			}
			select {
			case c <- struct{}{}:
			default:
			}
		}
	}()
	return func() { close(done) }
}

func (r *run) observe(step []protocol.Envelope) error {
	if r.trace != nil {
		if err := r.trace.Observe(step); err != nil {
			return err
		}
	}
	if err := r.recorder.observe(step); err != nil {
		return err
	}
	for _, o := range r.Observers {
		if err := o.Observe(step); err != nil {
			return err
		}
	}
	return r.checkOpenJobs(step[0].Time)
}

// close writes the files of a run that ended for cause, which is nil if it came
// to its end.
func (r *run) close(cause error) (*Result, error) {
	cause = cmp.Or(r.recorder.catchUp(), cause)
	closing := results.Closing{Skipped: r.Skipped}
	if r.trace != nil {
		closing.Digest = r.trace.Digest()
		if err := r.trace.Close(cause); !errors.Is(cause, err) {
			cause = errors.Join(cause, err)
		}
	}
	closing.Partial = cause != nil
	summary, err := r.recorder.Close(closing)
	if r.pool != nil {
		r.runtime.Processes, r.runtime.Restarts, r.runtime.Rounds = r.pool.Processes(), r.pool.Restarts(), r.pool.Rounds()
	}
	r.runtime.WallSeconds, r.runtime.MaxLagSeconds = time.Since(r.began).Seconds(), r.Pacer.Pace().MaxLag.Seconds()
	if r.Out != "" && err == nil {
		err = results.WriteJSON(r.Out, results.RuntimeFile, &r.runtime)
	}
	return &Result{summary, r.runtime}, errors.Join(cause, err)
}
