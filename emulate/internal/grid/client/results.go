package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
)

// followEvery is how often a running process is asked for more of its output.
const followEvery = 200 * time.Millisecond

// Fetch writes a job's outputs under dir, and returns the files' paths. Those of
// rank N go under rank-N, but for the first. A worker is not trusted: nothing but
// the declared outputs is written.
func (c *Client) Fetch(ctx context.Context, j *api.Job, dir string, force bool) (files []string, err error) {
	if j.Withheld {
		return nil, errWithheld(j)
	}
	if !j.Ended() {
		return nil, fmt.Errorf("job %v has not ended; gridstage jobs --wait %[1]v waits until it has", j.ID)
	}
	options := bundle.Options{Replace: force, Accept: func(name string) bool {
		return slices.ContainsFunc(j.Spec.Command.Outputs, func(output string) bool { return within(name, path.Clean(output)) })
	}}
	for rank, part := range j.Parts {
		if part.Result == nil || len(part.Result.Missing) == len(j.Spec.Command.Outputs) {
			continue
		}
		folder := api.RankFolder(rank)
		names, err := unpack(api.Files{Conn: c.Conn}.Open(ctx, part.Result.Outputs, 0), dir, folder, options)
		for _, name := range names {
			files = append(files, filepath.Join(dir, folder, name))
		}
		if err != nil {
			return files, fmt.Errorf("job %v: %w", j.ID, err)
		}
	}
	return files, nil
}

func errWithheld(j *api.Job) error {
	return fmt.Errorf("refused: job %v belongs to %s, and so do its files and logs", j.ID, cmp.Or(j.User(), "the grid"))
}

// LeftOut describes what lay among a job's outputs and was not returned.
func LeftOut(j *api.Job) (lines []string) {
	for rank, part := range j.Parts {
		if part.Result == nil {
			continue
		}
		for _, line := range part.Result.LeftOut {
			if len(j.Parts) > 1 {
				line = fmt.Sprintf("%s (rank %d)", line, rank)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func within(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}

func unpack(r io.Reader, dir, folder string, options bundle.Options) ([]string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = top.Close() }()
	if err := top.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	root, err := top.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return bundle.Unpack(r, root, options)
}

// Collide reports whether two of the jobs have an output in the same place.
func Collide(jobs []api.Job) bool {
	outputs := map[api.ID][]string{}
	for i := range jobs {
		if jobs[i].Real() {
			outputs[jobs[i].ID] = jobs[i].Spec.Command.Outputs
		}
	}
	return api.Collide(outputs)
}

// LogOptions say what to print of a job.
type LogOptions struct {
	// Follow goes on until the job has ended.
	Follow bool
	// Rank, if set, leaves out the other processes.
	Rank *int
	// Waiting, if set, is told if the job is queued at first.
	Waiting func(*api.Job)
	// Restarted, if set, is told when a job that is followed begins again.
	Restarted func(attempt int)
}

// A stream is a process's standard output or error, and how far it has been copied.
type stream struct {
	api.LogRequest
	to   io.Writer
	done bool
}

// Logs copies what a job's processes have printed, rank by rank.
func (c *Client) Logs(ctx context.Context, id api.ID, o LogOptions, stdout, stderr io.Writer) error {
	var streams []*stream
	for attempt, first := 0, true; ; first = false {
		page, err := callPatiently(ctx, c, api.Get, &api.Selection{Jobs: []api.ID{id}})
		if err != nil {
			return err
		}
		j := &page.Jobs[0]
		if j.Withheld {
			return errWithheld(j)
		}
		if first && j.State == api.Queued && o.Waiting != nil {
			o.Waiting(j)
		}
		if j.Attempt != attempt && len(j.Parts) > 0 {
			if attempt > 0 && o.Restarted != nil {
				o.Restarted(j.Attempt)
			}
			attempt, streams = j.Attempt, streamsOf(j, o.Rank, stdout, stderr)
			if streams == nil {
				return fmt.Errorf("job %v has no rank %d; its last is %d", id, *o.Rank, len(j.Parts)-1)
			}
		}
		for _, s := range streams {
			if err := c.copyLog(ctx, j, s, o.Follow); err != nil {
				return err
			}
		}
		if j.Ended() || !o.Follow {
			return nil
		}
		if err := api.Sleep(ctx, followEvery); err != nil {
			return err
		}
	}
}

func streamsOf(j *api.Job, only *int, stdout, stderr io.Writer) (streams []*stream) {
	for rank := range j.Parts {
		if only == nil || *only == rank {
			part := api.PartID{Job: j.ID, Attempt: j.Attempt, Rank: rank}
			streams = append(streams,
				&stream{LogRequest: api.LogRequest{Part: part}, to: stdout},
				&stream{LogRequest: api.LogRequest{Part: part, Stderr: true}, to: stderr})
		}
	}
	return streams
}

// copyLog copies what there is of a stream so far.
func (c *Client) copyLog(ctx context.Context, j *api.Job, s *stream, follow bool) error {
	for !s.done {
		log := &api.Log{Whole: wholeLog(j, &s.LogRequest)}
		if log.Whole == nil {
			var err error
			if log, err = callPatiently(ctx, c, api.ReadLog, &s.LogRequest); err != nil {
				return err
			}
		}
		if log.Whole != nil {
			s.done = true
			_, err := io.Copy(s.to, api.Files{Conn: c.Conn}.Open(ctx, *log.Whole, s.Offset))
			return err
		}
		if log.Unreachable && !follow {
			return fmt.Errorf("the worker of job %v does not answer; its output so far is there", j.ID)
		}
		n, err := s.to.Write(log.Data)
		s.Offset += int64(n)
		if err != nil || n < api.ChunkSize {
			return err
		}
	}
	return nil
}

func wholeLog(j *api.Job, r *api.LogRequest) *api.Blob {
	if j.Attempt != r.Part.Attempt || r.Part.Rank >= len(j.Parts) {
		return nil
	}
	return j.Parts[r.Part.Rank].Result.Log(r.Stderr)
}
