package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// The files of a sweep's folder.
const (
	TableFile     = results.SweepFile
	IntervalsFile = results.IntervalsFile
	JournalFile   = "points.jsonl"
)

// Options say how to run a Plan.
type Options struct {
	Out string
	// Force starts again, and does not resume.
	Force bool
	// Keep writes each point's own output folder, as points/NUMBER.
	Keep bool
	// Parallel is how many points run at once. The default is one for each core.
	Parallel int
	// Grid, if set, runs the points on its workers.
	Grid Grid
	// Warn is told why points run again, and what may make the results misleading.
	Warn func(text string)
	// Progress is told how many points are done.
	Progress func(done int)
}

// Tally counts the points of a sweep. Done includes those that it Resumed.
type Tally struct{ Done, Resumed, Failed int }

// Run runs the points that the folder has no result for, and writes the tables.
// A point that fails is a row with its error, and is tried again the next time.
// If ctx ends the sweep, the tables hold the points so far.
func (p *Plan) Run(ctx context.Context, o Options) (tally Tally, err error) {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	journal, err := p.openJournal(&o)
	if err != nil {
		return tally, err
	}
	if err := p.renumber(o.Out); err != nil {
		return tally, errors.Join(err, journal.Close())
	}
	var pending []*Point
	for _, point := range p.Points {
		if point.result.Summary == nil || o.Keep && !point.kept(o.Out) {
			pending = append(pending, point)
		}
	}
	tally.Resumed = len(p.Points) - len(pending)
	tally.Done = tally.Resumed

	run, parallel := p.runPoint, cmp.Or(o.Parallel, runtime.GOMAXPROCS(0))
	if o.Grid != nil {
		jobs := &gridJobs{grid: o.Grid, ids: map[*Point]JobID{}}
		defer jobs.cancelRest(ctx)
		if err := jobs.submit(ctx, p, pending, o.Keep); err != nil {
			return tally, errors.Join(err, journal.Close())
		}
		run, parallel = jobs.await, awaited
	}

	err = runAll(ctx, pending, parallel, &o, run, func(point *Point) error {
		if point.result.Summary == nil {
			tally.Failed++
		} else {
			tally.Done++
		}
		if o.Progress != nil {
			o.Progress(tally.Done + tally.Failed)
		}
		return json.NewEncoder(journal).Encode(point.result)
	})
	return tally, errors.Join(err, p.writeTables(o.Out), journal.Close())
}

// A pointRunner runs one point, here or on a grid.
type pointRunner func(context.Context, *Point, *Options) (outcome, error)

// runAll gives each point its result, and then calls ended, for one point at a time.
func runAll(ctx context.Context, points []*Point, parallel int, o *Options, run pointRunner, ended func(*Point) error) error {
	var mu sync.Mutex
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, point := range points {
		group.Go(func() error {
			result, err := run(running, point, o)
			if err == nil && o.Keep {
				err = point.markKept(o.Out)
			}
			if err != nil && running.Err() != nil {
				return context.Cause(running)
			}
			mu.Lock()
			defer mu.Unlock()
			point.setResult(result, err)
			return ended(point)
		})
	}
	return group.Wait()
}

func (p *Point) setResult(result outcome, err error) {
	p.result = record{
		Version: journalVersion, Identity: p.identity(), Program: p.origin.program, Schedulers: p.origin.schedulers,
		WorkerRelease: result.workerRelease, Summary: result.summary,
	}
	if err != nil {
		p.result.Summary, p.result.Error = nil, err.Error()
	}
}

// An outcome is what running a point gives.
type outcome struct {
	summary json.RawMessage
	// workerRelease is set if a worker of another release ran the point.
	workerRelease string
}

func (p *Plan) runPoint(ctx context.Context, point *Point, o *Options) (outcome, error) {
	if err := ctx.Err(); err != nil {
		return outcome{}, err
	}
	s, err := load.Scenario(point.Request, p.registry)
	if err != nil {
		return outcome{}, err
	}
	var options engine.Options
	if o.Keep {
		options.Out, options.Trace = point.folder(o.Out), true
		if err := results.Prepare(options.Out, true); err != nil {
			return outcome{}, err
		}
	}
	result, err := engine.Run(ctx, s, options)
	if err != nil {
		return outcome{}, err
	}
	summary, err := json.Marshal(result.Summary)
	return outcome{summary: summary}, err
}

// Summary returns the point's summary.json once the sweep has run, or why it has none.
func (p *Point) Summary() (json.RawMessage, error) {
	if p.result.Summary == nil {
		return nil, fmt.Errorf("point %d: %s", p.Number, cmp.Or(p.result.Error, "it has not run"))
	}
	return p.result.Summary, nil
}
