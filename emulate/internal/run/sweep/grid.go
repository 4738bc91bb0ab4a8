package sweep

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/protocol"
)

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
	*client.Client
	warnOnce sync.Once

	mu sync.Mutex
	// ids has the points whose jobs are not known to have ended.
	ids map[*Point]api.ID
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
		submission := client.Submission{Dir: dir}
		for _, point := range some {
			combination := (point.Number - 1) / p.Repeat
			if inputs[combination] == nil {
				if inputs[combination], err = p.pack(point, dir, "combination-"+strconv.Itoa(combination)); err != nil {
					return err
				}
			}
			submission.Jobs = append(submission.Jobs, point.job(inputs[combination], keep))
		}
		// Cut short, a submission might be accepted without our learning what to cancel.
		accepted, err := g.Submit(context.WithoutCancel(ctx), submission)
		if err != nil {
			return err
		}
		for i, id := range accepted.Jobs {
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

func (p *Point) job(inputs []string, keep bool) client.Job {
	command := &protocol.Command{Inputs: inputs, Outputs: []string{jobOut}, Args: []string{
		"gridstage", "run", inputs[0], "--seed", strconv.FormatUint(p.Seed, 10),
		"--speed", "max", "--processes", "1", "--no-report", "--out", jobOut,
	}}
	if !keep {
		command.Args = append(command.Args, "--no-trace")
		command.Outputs = []string{path.Join(jobOut, results.SummaryFile), path.Join(jobOut, results.RuntimeFile)}
	}
	return client.Job{Job: protocol.Job{To: protocol.Meta, Nodes: 1, Work: protocol.Work{Command: command}}}
}

// await returns the summary of a point once its job has ended.
func (g *gridJobs) await(ctx context.Context, point *Point, o *Options) (json.RawMessage, error) {
	g.mu.Lock()
	id := g.ids[point]
	g.mu.Unlock()
	jobs, err := g.Wait(ctx, []api.ID{id})
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	delete(g.ids, point)
	g.mu.Unlock()
	if job := &jobs[0]; job.State != protocol.Succeeded {
		var complaint bytes.Buffer
		_ = g.Logs(ctx, id, client.LogOptions{}, io.Discard, &complaint) // the reason will do without
		return nil, fmt.Errorf("job %v is %s because %s %.1000s", id, job.State, job.Reason, bytes.TrimSpace(complaint.Bytes()))
	}

	dir, err := os.MkdirTemp(o.Out, ".fetching-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if _, err := g.Fetch(ctx, &jobs[0], dir, false); err != nil {
		return nil, err
	}
	out := filepath.Join(dir, jobOut)
	var summary json.RawMessage
	var runtime engine.Runtime
	for name, value := range map[string]any{results.SummaryFile: &summary, results.RuntimeFile: &runtime} {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err == nil {
			err = json.Unmarshal(data, value)
		}
		if err != nil {
			return nil, fmt.Errorf("the %s of job %v: %w", name, id, err)
		}
	}
	if runtime.Release != version.String() && o.Warn != nil {
		g.warnOnce.Do(func() {
			o.Warn(fmt.Sprintf("a worker runs release %s and this is %s, so its results may differ from local ones", runtime.Release, version.String()))
		})
	}
	if o.Keep {
		err = replaceFolder(point.folder(o.Out), out)
	}
	return summary, err
}

// cancelRest frees the workers of a sweep that ends early. Should the grid be away,
// the jobs only run for nothing.
func (g *gridJobs) cancelRest(ctx context.Context) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer stop()
	_ = g.Cancel(ctx, slices.Sorted(maps.Values(g.ids)))
}
