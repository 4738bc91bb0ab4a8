package sweepcmd

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
	"github.com/gridstage/gridstage/protocol"
)

// standingGrid is a sweep.Grid whose jobs go through the metascheduler.
type standingGrid struct{ client *client.Client }

func (g standingGrid) Submit(ctx context.Context, dir string, jobs []sweep.Job) (ids []sweep.JobID, err error) {
	submission := client.Submission{Dir: dir}
	for _, job := range jobs {
		work := protocol.Work{Command: &protocol.Command{Args: job.Args, Inputs: job.Inputs, Outputs: job.Outputs}}
		submission.Jobs = append(submission.Jobs, client.Job{Job: protocol.Job{To: protocol.Meta, Nodes: 1, Work: work}})
	}
	accepted, err := g.client.Submit(ctx, submission)
	if err != nil {
		return nil, err
	}
	for _, id := range accepted.Jobs {
		ids = append(ids, sweep.JobID(id))
	}
	return ids, nil
}

func (g standingGrid) Fetch(ctx context.Context, id sweep.JobID, dir string) error {
	jobs, err := g.client.Wait(ctx, []api.ID{api.ID(id)})
	if err != nil {
		return err
	}
	job := &jobs[0]
	if job.State != protocol.Succeeded {
		var complaint bytes.Buffer
		_ = g.client.Logs(ctx, api.ID(id), client.LogOptions{}, io.Discard, &complaint) // the reason will do without
		return fmt.Errorf("job %v is %s because %s %.1000s", id, job.State, job.Reason, bytes.TrimSpace(complaint.Bytes()))
	}
	_, err = g.client.Fetch(ctx, job, dir, false)
	return err
}

func (g standingGrid) Cancel(ctx context.Context, ids []sweep.JobID) error {
	jobs := make([]api.ID, len(ids))
	for i, id := range ids {
		jobs[i] = api.ID(id)
	}
	return g.client.Cancel(ctx, jobs)
}
