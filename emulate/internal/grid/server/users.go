package server

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// What a named user may do. Any other user's token, and the owner's, reaches all jobs.

// namedUser is the role of a user's token with a name, in the table of calls.
const namedUser token.Role = "named user"

func roleOf(caller api.Grant) token.Role {
	if caller.User != "" {
		return namedUser
	}
	return caller.Role
}

// nameOf names a caller for the trace.
func nameOf(caller api.Grant) string {
	if caller.Role == token.Owner {
		return "the grid's owner"
	}
	return cmp.Or(caller.User, "token "+caller.ID)
}

func owns(caller api.Grant, j *api.Job) bool { return caller.User == "" || caller.User == j.User() }

// mustOwn refuses an action on another's job.
func mustOwn(caller api.Grant, j *api.Job, action string) error {
	if owns(caller, j) {
		return nil
	}
	return fmt.Errorf("refused: %s cannot %s job %v, which belongs to %s", caller.User, action, j.ID, cmp.Or(j.User(), "the grid"))
}

// eachOwnJob visits jobs, until one is missing or another's.
func (g *grid) eachOwnJob(ctx context.Context, caller api.Grant, ids []api.ID, action string, visit func(*api.Job)) error {
	jobs := finder{grid: g}
	for _, id := range ids {
		j, err := jobs.find(ctx, id)
		if err != nil || j == nil {
			return cmp.Or(err, g.errNoJob(id))
		}
		if err := mustOwn(caller, j, action); err != nil {
			return err
		}
		visit(j)
	}
	return nil
}

// sign makes a submission the caller's own. It has been checked.
func sign(caller api.Grant, s *api.Submission) error {
	if caller.User == "" {
		return nil
	}
	s.Batch = api.BatchOf(caller.User, s.Batch)
	if s.Plan != nil {
		s.Plan.Replicate = api.BatchOf(caller.User, s.Plan.Replicate)
	}
	for i := range s.Jobs {
		r := &s.Jobs[i]
		if r.User() != "" && r.User() != caller.User {
			return badinput.Errorf("", 0, "refused: %s cannot submit a job as %s", caller.User, r.User())
		}
		r.Spec.Terms = cmp.Or(r.Spec.Terms, new(protocol.Terms))
		r.Spec.Terms.User = caller.User
	}
	return nil
}

// showTo fits copies of records to a caller. A chunk can be read only by its SHA-256, so
// to withhold those is to withhold the files.
func showTo(caller api.Grant, jobs []api.Job) {
	for i := range jobs {
		j := &jobs[i]
		if j.Batch == api.BatchOf(caller.User, api.PlainBatch(j.Batch)) {
			j.Batch = api.PlainBatch(j.Batch)
		}
		if owns(caller, j) {
			continue
		}
		j.Withheld, j.Inputs, j.Received, j.Saved, j.Parts = true, nil, nil, nil, j.Copy().Parts
		for rank, part := range j.Parts {
			if part.Result != nil {
				j.Parts[rank].Result = &api.Result{Verdict: part.Result.Verdict, CPUSeconds: part.Result.CPUSeconds, PeakMemory: part.Result.PeakMemory}
			}
		}
	}
}
