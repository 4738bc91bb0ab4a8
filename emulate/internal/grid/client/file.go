package client

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/rsl"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// ReadJobs reads a file of jobs, and checks them against the grid's scenario.
// That happens here, so that an error can name its line.
// The notes say what was ignored.
func (c *Client) ReadJobs(ctx context.Context, path string, registry *actors.Registry) (_ Submission, notes []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Submission{}, nil, badinput.Wrap(err)
	}
	grid, err := api.Describe.Call(ctx, c.Conn, &api.None{})
	if err != nil {
		return Submission{}, nil, err
	}
	s, err := load.Restore(grid.Name, grid.Scenario, nil, registry)
	if err != nil {
		return Submission{}, nil, err
	}
	var jobs []scenario.Job
	if rsl.Recognizes(data) {
		jobs, notes, err = parseRSL(path, data, grid.RealSites)
	} else {
		jobs, err = parseYAML(path, data)
	}
	if err != nil {
		return Submission{}, nil, err
	}
	resolved, err := resolve(scenario.NewResolver(s, grid.RealSites), jobs)
	return Submission{Dir: filepath.Dir(path), Jobs: resolved}, notes, err
}

func resolve(resolver *scenario.Resolver, jobs []scenario.Job) (resolved []Job, err error) {
	lines := map[string]int{}
	for i := range jobs {
		j := &jobs[i]
		if j.ID == "" {
			j.ID = "#" + strconv.Itoa(i+1)
		}
		if line, taken := lines[j.ID]; taken {
			return nil, j.At("id").Errorf("job id %q is already used on line %d; give each job its own id", j.ID, line)
		}
		lines[j.ID] = j.At("id").Line
		job, err := resolver.Resolve(j)
		if err != nil {
			return nil, err
		}
		if job.Command != nil {
			if err := cmp.Or(api.CheckCommand(job.Command), api.CheckNeeds(&job)); err != nil {
				return nil, j.At("command").Errorf("%v", err)
			}
		}
		resolved = append(resolved, Job{Name: j.ID, Job: job, After: Links(j.After, j.AfterAny, j.InputFrom)})
	}
	before := map[string]bool{}
	for i, j := range resolved {
		for _, link := range j.After {
			if _, inFile := lines[link.Name]; inFile && !before[link.Name] {
				return nil, jobs[i].At("id").Errorf("the job waits for %q, which must come before it in the file", link.Name)
			}
		}
		before[j.Name] = true
	}
	return resolved, nil
}

// parseRSL returns the one job of a request. Every request names an executable,
// so it is its sites that say whether to run that or to emulate it.
func parseRSL(path string, data []byte, realSites []string) (_ []scenario.Job, notes []string, err error) {
	request, err := rsl.Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	keys, notes := request.Job(), request.Notes
	emulated := len(realSites) == 0
	components := keys.Get("components")
	if components != nil {
		emulated = emulated || slices.ContainsFunc(components.Items, func(c *yamldoc.Node) bool {
			return c.Get("site") != nil && !slices.Contains(realSites, c.Get("site").Text)
		})
	}
	if emulated {
		notes = append(notes, path+": the job goes to emulated sites, so its executable does not run")
	} else if keys, err = request.Command(); err != nil {
		return nil, nil, err
	}
	jobs := make([]scenario.Job, 1)
	return jobs, notes, yamldoc.Decode(keys, &jobs[0])
}

// parseYAML takes a list of jobs, alone or under the key jobs.
func parseYAML(path string, data []byte) ([]scenario.Job, error) {
	root, err := yamldoc.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int            `yaml:"version"`
		Jobs    []scenario.Job `yaml:"jobs"`
	}
	switch root.Kind {
	case yamldoc.List:
		err = yamldoc.Decode(root, &file.Jobs)
	case yamldoc.Mapping:
		if err = yamldoc.CheckVersion(root, "files of jobs", scenario.Version); err == nil {
			err = yamldoc.Decode(root, &file)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(file.Jobs) == 0:
		return nil, root.Errorf("this is no list of jobs, such as [{command: [echo, hello]}]; to run a program, put -- before it")
	}
	return file.Jobs, nil
}
