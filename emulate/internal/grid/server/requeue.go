package server

import (
	"context"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/protocol"
)

// requeue stops the commands that run, which are then queued again. A job that has
// ended keeps its one result, so if that was no success a new job takes its place.
func (g *grid) requeue(ctx context.Context, caller api.Grant, r *api.Requeuing) (*api.Requeued, error) {
	answer := new(api.Requeued)
	var failed []*api.Job
	var task, script *api.Job
	err := g.eachOwnJob(ctx, caller, slices.Compact(slices.Sorted(slices.Values(r.Jobs))), "requeue", func(j *api.Job) {
		switch {
		case j.Study != 0:
			task = j
		case j.Slurm != nil:
			script = j
		case j.State == api.Running && j.Real():
			answer.Stopped = append(answer.Stopped, j.ID)
		case j.Ended() && j.State != protocol.Succeeded:
			failed, answer.Old = append(failed, j), append(answer.Old, j.ID)
		}
	})
	if err != nil {
		return nil, err
	}
	if task != nil {
		return nil, badinput.Errorf("", 0, "job %v is of a batch with a goal, whose runs the classifier orders; submit the batch again", task.ID)
	}
	if script != nil {
		return nil, badinput.Errorf("", 0, "job %v came through the stand-in for Slurm; scontrol requeue runs it again", script.ID)
	}
	successors := successors{finder: finder{grid: g}, of: map[api.ID]api.ID{}, named: map[string]map[string]api.ID{}}
	for len(failed) > 0 {
		s, err := successors.submission(ctx, r.Nonce, failed)
		if err != nil {
			return nil, err
		}
		accepted, err := g.accept(ctx, caller, s)
		if err != nil {
			return nil, err
		}
		for i, id := range accepted.Jobs {
			successors.of[failed[i].ID] = id
		}
		failed, answer.New = failed[len(s.Jobs):], append(answer.New, accepted.Jobs...)
	}
	g.lockAndApply(state.Restarted{Jobs: answer.Stopped, By: nameOf(caller)})
	return answer, nil
}

// successors finds the jobs that have taken the place of those that did not succeed.
type successors struct {
	finder
	// of has those that this call has made, and named the present jobs of some batches.
	of    map[api.ID]api.ID
	named map[string]map[string]api.ID
}

// submission returns one for the first jobs, as far as they are items of one batch.
func (f *successors) submission(ctx context.Context, nonce string, jobs []*api.Job) (*api.Submission, error) {
	s := &api.Submission{Nonce: nonce + "." + jobs[0].ID.String(), Batch: jobs[0].Batch}
	places, names := map[api.ID]int{}, map[string]bool{}
	for _, j := range jobs {
		if j.Batch != s.Batch || j.Batch != "" && names[j.Name] {
			break
		}
		r := j.Request
		r.Spec.Submit, r.After = 0, slices.Clone(r.After)
		for i := range r.After {
			d := &r.After[i]
			successor, err := f.successor(ctx, d.Job)
			if err != nil {
				return nil, err
			}
			d.Job, d.Earlier = successor, places[d.Job]
		}
		s.Jobs = append(s.Jobs, r)
		places[j.ID], names[j.Name] = len(s.Jobs), true
	}
	return s, nil
}

// successor returns the job that stands for another now, which may be the same.
func (f *successors) successor(ctx context.Context, id api.ID) (api.ID, error) {
	if successor, known := f.of[id]; known {
		return successor, nil
	}
	j, err := f.find(ctx, id)
	if err != nil || j == nil || j.Batch == "" {
		return id, err
	}
	if f.named[j.Batch] == nil {
		f.named[j.Batch], err = f.itemsOf(ctx, j.Batch)
	}
	return max(id, f.named[j.Batch][j.Name]), err
}

func (f *successors) itemsOf(ctx context.Context, batch string) (map[string]api.ID, error) {
	items := map[string]api.ID{}
	ids, err := f.batch(ctx, batch)
	for i := 0; i < len(ids) && err == nil; i++ {
		var j *api.Job
		j, err = f.find(ctx, ids[i])
		if j != nil {
			items[j.Name] = j.ID
		}
	}
	return items, err
}
