package client

import (
	"context"
	"crypto/rand"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// Slurm makes the calls of the stand-in for Slurm. It draws their nonces, and returns
// a refusal as an error of type *standin.Refusal.
type Slurm struct{ conn *api.Conn }

// Slurm returns the stand-in's side of the connection.
func (c *Client) Slurm() Slurm { return Slurm{c.Conn} }

// Submit returns once the job's scheduler has it. It waits for as long as submissions stall.
func (s Slurm) Submit(ctx context.Context, submission standin.Submission) (*standin.Accepted, error) {
	submission.Nonce = rand.Text()
	for {
		accepted, err := api.SlurmSubmit.Call(ctx, s.conn, &submission)
		switch {
		case err != nil:
			return nil, err
		case accepted.Refusal == nil:
			return accepted, nil
		case accepted.Refusal.Code != standin.Stalled:
			return nil, accepted.Refusal
		}
	}
}

// Control returns the jobs for which it was refused.
func (s Slurm) Control(ctx context.Context, control standin.Control) ([]standin.Refused, error) {
	control.Nonce = rand.Text()
	answer, err := api.SlurmControl.Call(ctx, s.conn, &control)
	if err != nil {
		return nil, err
	}
	return answer.Refused, nil
}

// Jobs returns all that a query selects, however many answers that takes.
func (s Slurm) Jobs(ctx context.Context, query standin.Query) (*standin.Listing, error) {
	var earlier []standin.Job
	for {
		listing, err := api.SlurmJobs.Call(ctx, s.conn, &query)
		if err != nil {
			return nil, err
		}
		if listing.Refusal != nil {
			return nil, listing.Refusal
		}
		if err := listing.Unpack(); err != nil {
			return nil, err
		}
		if earlier != nil {
			listing.Jobs = append(earlier, listing.Jobs...)
		}
		if !listing.More {
			return listing, nil
		}
		earlier, query.After = listing.Jobs, listing.Jobs[len(listing.Jobs)-1].ID
	}
}

// Overview returns the clusters and the date.
func (s Slurm) Overview(ctx context.Context) (*standin.Overview, error) {
	return api.SlurmOverview.Call(ctx, s.conn, &api.None{})
}

// StartStep numbers a new step of a job that runs.
func (s Slurm) StartStep(ctx context.Context, start standin.StepStart) (standin.StepID, error) {
	start.Nonce = rand.Text()
	started, err := api.SlurmStartStep.Call(ctx, s.conn, &start)
	switch {
	case err != nil:
		return standin.StepID{}, err
	case started.Refusal != nil:
		return standin.StepID{}, started.Refusal
	}
	return started.Step, nil
}

// EndStep records the end of a step, and of its job if that is interactive.
func (s Slurm) EndStep(ctx context.Context, step standin.StepID, exit standin.Exit) error {
	_, err := api.SlurmEndStep.Call(ctx, s.conn, &standin.StepEnd{Step: step, Exit: exit})
	return err
}

// Watch waits a moment for news of a job.
func (s Slurm) Watch(ctx context.Context, watch standin.Watch) (*standin.Watched, error) {
	watched, err := api.SlurmWatch.Call(ctx, s.conn, &watch)
	switch {
	case err != nil:
		return nil, err
	case watched.Refusal != nil:
		return nil, watched.Refusal
	}
	return watched, nil
}
