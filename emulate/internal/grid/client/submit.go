package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// Submission is jobs that are accepted together or not at all.
type Submission struct {
	// Batch, if set, names them. Those whose Name it has already are run again
	// only if they have ended without success.
	Batch string
	// RerunChanged also replaces those whose command or inputs differ, and cancels
	// them if they are under way. Without it, the grid refuses such a submission.
	RerunChanged bool
	// Dir is what the paths of inputs are relative to.
	Dir  string
	Jobs []Job
	// Items says that the jobs' names are the lines of a list, and not ids in a file.
	Items bool
	// Plan, if set, gives the jobs to the classifier.
	Plan *api.Plan
}

// Job goes to the metascheduler unless it says otherwise.
type Job struct {
	Name string
	protocol.Job
	// After may also name the jobs before it in a file.
	After []Link
}

// isPlain reports whether the first release would have done all that the job asks.
func (j Job) isPlain() bool {
	return j.After == nil && (j.Command == nil || j.Needs == nil && !j.Command.MPI && j.Command.Image == "")
}

// Submit stores the jobs' inputs, and returns when the jobs are on the grid's disk.
// The answer's notes include what was left out of the inputs.
func (c *Client) Submit(ctx context.Context, s Submission) (*api.Accepted, error) {
	request, err := c.request(ctx, &s)
	if err != nil {
		return nil, err
	}
	leftOut, err := c.putInputs(ctx, s.Dir, request.Jobs)
	if err != nil {
		return nil, err
	}
	blob, err := c.putSubmission(ctx, request)
	if err != nil {
		return nil, err
	}
	accepted, err := api.Submit.Call(ctx, c.Conn, &blob)
	if err != nil {
		return nil, err
	}
	for _, line := range leftOut {
		accepted.Notes = append(accepted.Notes, "left out of the inputs: "+line)
	}
	return accepted, nil
}

// Predict says what a submission with a Plan would take. It sends no inputs.
func (c *Client) Predict(ctx context.Context, s Submission) (*api.Forecast, error) {
	request, err := c.request(ctx, &s)
	if err != nil {
		return nil, err
	}
	blob, err := c.putSubmission(ctx, request)
	if err != nil {
		return nil, err
	}
	return api.Predict.Call(ctx, c.Conn, &blob)
}

// request checks a submission, and returns it as the grid takes it, less its inputs.
func (c *Client) request(ctx context.Context, s *Submission) (*api.Submission, error) {
	request := &api.Submission{Nonce: rand.Text(), Batch: s.Batch, Plan: s.Plan, RerunChanged: s.RerunChanged}
	for _, j := range s.Jobs {
		j.To = cmp.Or(j.To, protocol.Meta)
		request.Jobs = append(request.Jobs, api.Request{Name: j.Name, Spec: j.Job})
	}
	if slices.ContainsFunc(s.Jobs, func(j Job) bool { return !j.isPlain() }) {
		if err := c.RequireLevel(ctx, api.LevelLab, "what these jobs need or wait for"); err != nil {
			return nil, err
		}
	}
	if err := c.link(ctx, s, request.Jobs); err != nil {
		return nil, err
	}
	if err := request.Check(); err != nil {
		return nil, err
	}
	// All inputs are looked for first, so that a slip in the last costs no transfer.
	for i := range request.Jobs {
		if err := checkInputs(s.Dir, &request.Jobs[i]); err != nil {
			return nil, err
		}
	}
	return request, nil
}

func (c *Client) putSubmission(ctx context.Context, request *api.Submission) (api.Blob, error) {
	return api.Files{Conn: c.Conn}.Put(ctx, func(w io.Writer) error {
		data, err := protocol.Encode(request)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

// putInputs stores each input once, however many jobs have it.
func (c *Client) putInputs(ctx context.Context, dir string, jobs []api.Request) (leftOut []string, err error) {
	var omissions bundle.Omissions
	blobs := map[string]api.Blob{}
	for i := range jobs {
		for _, input := range inputsOf(&jobs[i]) {
			if _, stored := blobs[input]; !stored {
				blob, err := c.putInput(ctx, locate(dir, input), api.NameInJob(input), &omissions)
				if err != nil {
					return nil, err
				}
				blobs[input] = blob
			}
			jobs[i].Inputs = append(jobs[i].Inputs, blobs[input])
		}
	}
	return omissions.Lines(), nil
}

func inputsOf(r *api.Request) []string {
	if r.Spec.Command == nil {
		return nil
	}
	return r.Spec.Command.Inputs
}

func checkInputs(dir string, r *api.Request) error {
	sources := map[string]string{}
	for _, input := range inputsOf(r) {
		path, name := locate(dir, input), api.NameInJob(input)
		if input == "" {
			return r.Errorf("an input has no name")
		}
		if _, err := os.Stat(path); err != nil {
			return badinput.Wrap(err)
		}
		if other, taken := sources[name]; taken && other != path {
			return r.Errorf("the inputs %s and %s would both be %s in the job's folder", other, path, name)
		}
		sources[name] = path
	}
	return nil
}

func locate(dir, input string) string {
	if filepath.IsAbs(input) || dir == "" {
		return input
	}
	return filepath.Join(dir, input)
}

func (c *Client) putInput(ctx context.Context, path, name string, leftOut *bundle.Omissions) (api.Blob, error) {
	blob, err := api.Files{Conn: c.Conn}.Put(ctx, func(w io.Writer) error {
		packer := bundle.NewPacker(w)
		packer.LeftOut = leftOut
		if err := packer.Add(inputSource{}, path, name); err != nil {
			return err
		}
		return packer.Close()
	})
	_, unreadable := errors.AsType[*fs.PathError](err)
	_, unfit := errors.AsType[*bundle.UnfitError](err)
	if unreadable || unfit {
		err = badinput.Wrap(err)
	}
	return blob, err
}

// inputSource is the user's files, but for a grid's folder. That is often beside
// them, and whoever reads it owns the grid.
type inputSource struct{ bundle.Anywhere }

func (inputSource) Stat(name string) (fs.FileInfo, error) {
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		if _, err := os.Stat(filepath.Join(name, token.OwnerFile)); err == nil {
			return nil, badinput.Errorf(filepath.Clean(name), 0, "this is a grid's folder, whose secrets a job must not get; give inputs that do not hold it")
		}
	}
	return info, err
}
