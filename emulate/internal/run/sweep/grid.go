package sweep

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// A Grid runs commands on other machines. It is safe for concurrent use.
type Grid interface {
	// Submit queues jobs whose relative inputs are in dir, and returns an id for each.
	Submit(ctx context.Context, dir string, jobs []Job) ([]JobID, error)
	// Fetch waits until a job has ended, and writes its outputs into dir. If the job
	// has not succeeded, the error says why.
	Fetch(ctx context.Context, id JobID, dir string) error
	// Cancel ends those of the jobs that have not ended.
	Cancel(ctx context.Context, ids []JobID) error
}

// A Job is a command for one core, with the files that it reads and writes.
type Job struct{ Args, Inputs, Outputs []string }

// JobID is a Grid's number for a job.
type JobID uint64

const (
	// submitted is how many points make one submission, which sends each log once.
	submitted = 1000
	// awaited is how many results are waited for at once. All points are queued anyway.
	awaited = 32
	// jobOut is the output folder, within a job's.
	jobOut = "out"
)

// gridJobs are the points of a sweep, as jobs that run `gridstage run`.
type gridJobs struct {
	grid     Grid
	warnOnce sync.Once

	mu sync.Mutex
	// ids has the points whose jobs have not been fetched.
	ids map[*Point]JobID
}

// submit queues all the points, so that workers which join later get some too.
func (g *gridJobs) submit(ctx context.Context, p *Plan, points []*Point, keep bool) error {
	dir, err := os.MkdirTemp("", "gridstage-sweep-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	inputs := map[int][]string{}
	for some := range slices.Chunk(points, submitted) {
		var jobs []Job
		for _, point := range some {
			combination := (point.Number - 1) / p.Repeat
			if inputs[combination] == nil {
				if inputs[combination], err = p.pack(point, dir, "combination-"+strconv.Itoa(combination)); err != nil {
					return err
				}
			}
			jobs = append(jobs, point.job(inputs[combination], keep))
		}
		// Cut short, a submission might be accepted without our learning what to cancel.
		ids, err := g.grid.Submit(context.WithoutCancel(ctx), dir, jobs)
		if err != nil {
			return err
		}
		for i, id := range ids {
			g.ids[some[i]] = id
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	return nil
}

// pack writes a point's scenario to a folder in dir, and returns it and its logs
// as the inputs of a job.
func (p *Plan) pack(point *Point, dir, folder string) (inputs []string, err error) {
	s, err := load.Scenario(point.Request, p.registry)
	if err != nil {
		return nil, err
	}
	// The scenario takes its name from its file.
	inputs = []string{path.Join(folder, s.Name+".json")}
	text, err := load.Portable(s, func(log string) (string, error) {
		// An input from elsewhere lands at the top of the job's folder.
		log, err := filepath.Abs(log)
		if !slices.Contains(inputs, log) {
			inputs = append(inputs, log)
		}
		return path.Join("..", filepath.Base(log)), err
	})
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, folder), 0o777); err != nil {
		return nil, err
	}
	return inputs, os.WriteFile(filepath.Join(dir, inputs[0]), text, 0o666)
}

func (p *Point) job(inputs []string, keep bool) Job {
	job := Job{Inputs: inputs, Outputs: []string{jobOut}, Args: []string{
		"gridstage", "run", inputs[0], "--seed", strconv.FormatUint(p.Seed, 10),
		"--speed", "max", "--processes", "1", "--no-report", "--out", jobOut,
	}}
	if !keep {
		job.Args = append(job.Args, "--no-trace")
		job.Outputs = []string{path.Join(jobOut, results.SummaryFile), path.Join(jobOut, results.RuntimeFile)}
	}
	return job
}

// await returns the outcome of a point once its job has ended.
func (g *gridJobs) await(ctx context.Context, point *Point, o *Options) (result outcome, err error) {
	dir, err := os.MkdirTemp(o.Out, ".fetching-")
	if err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	id, err := g.fetch(ctx, point, dir)
	if err != nil {
		return result, err
	}
	out := filepath.Join(dir, jobOut)
	var runtime engine.Runtime
	for name, value := range map[string]any{results.SummaryFile: &result.summary, results.RuntimeFile: &runtime} {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err == nil {
			err = json.Unmarshal(data, value)
		}
		if err != nil {
			return result, fmt.Errorf("the %s of job %v: %w", name, id, err)
		}
	}
	if _, err := results.ParseSummary(fmt.Sprintf("the summary of job %v", id), result.summary); err != nil {
		return result, err
	}
	if runtime.Release != version.String() {
		result.workerRelease = runtime.Release
		g.warnOnce.Do(func() {
			o.Warn(fmt.Sprintf("a worker runs release %s and this is %s, so its results may differ from local ones", runtime.Release, version.String()))
		})
	}
	if o.Keep {
		err = replaceFolder(point.folder(o.Out), out)
	}
	return result, err
}

func (g *gridJobs) fetch(ctx context.Context, point *Point, dir string) (JobID, error) {
	g.mu.Lock()
	id := g.ids[point]
	g.mu.Unlock()
	if err := g.grid.Fetch(ctx, id, dir); err != nil {
		return id, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.ids, point)
	return id, nil
}

// cancelRest frees the workers of a sweep that ends early. Should the grid be away,
// the jobs only run for nothing.
func (g *gridJobs) cancelRest(ctx context.Context) {
	if len(g.ids) == 0 {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer stop()
	_ = g.grid.Cancel(ctx, slices.Sorted(maps.Values(g.ids)))
}
