package client

import (
	"context"
	"path/filepath"
	"strconv"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/document"
	"github.com/gridstage/gridstage/emulate/internal/live/api"
	"github.com/gridstage/gridstage/emulate/internal/scenario"
)

// ReadJobs reads a file of jobs, and checks them against the grid's scenario.
// That happens here, so that an error can name its line.
func (c *Client) ReadJobs(ctx context.Context, path string, registry *actors.Registry) (Submission, error) {
	submission := Submission{Dir: filepath.Dir(path)}
	jobs, err := readJobs(path)
	if err != nil {
		return submission, err
	}
	grid, err := api.Describe.Call(ctx, c.Conn, &api.None{})
	if err != nil {
		return submission, err
	}
	s, err := scenario.Restore(grid.Name, grid.Scenario, nil, registry)
	if err != nil {
		return submission, err
	}
	s.Stand(grid.RealSites...)
	lines := map[string]int{}
	for i := range jobs {
		j := &jobs[i]
		if j.ID == "" {
			j.ID = "#" + strconv.Itoa(i+1)
		}
		if line, taken := lines[j.ID]; taken {
			return submission, j.At("id").Errorf("job id %q is already used on line %d; give each job its own id", j.ID, line)
		}
		lines[j.ID] = j.At("id").Line
		job, err := s.Resolve(j)
		if err != nil {
			return submission, err
		}
		if job.Command != nil {
			if err := api.CheckCommand(job.Command); err != nil {
				return submission, j.At("command").Errorf("%v", err)
			}
		}
		submission.Jobs = append(submission.Jobs, Job{Name: j.ID, Job: job})
	}
	return submission, nil
}

// readJobs takes a list of jobs, alone or under the key jobs.
func readJobs(path string) ([]scenario.Job, error) {
	root, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int            `yaml:"version"`
		Jobs    []scenario.Job `yaml:"jobs"`
	}
	switch root.Kind {
	case document.List:
		err = document.Decode(root, &file.Jobs)
	case document.Mapping:
		err = document.Decode(root, &file)
	}
	switch {
	case err != nil:
		return nil, err
	case file.Version > scenario.Version:
		return nil, root.Get("version").Errorf("this release reads version %d, not %d; use a newer Gridstage", scenario.Version, file.Version)
	case len(file.Jobs) == 0:
		return nil, root.Errorf("this is no list of jobs, such as [{command: [echo, hello]}]; to run a program, put -- before it")
	}
	return file.Jobs, nil
}
