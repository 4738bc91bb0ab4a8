package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

const (
	maxSubmission = 256 << 20
	// maxRequest is more than a system takes as a command's arguments.
	maxRequest = 4 << 20
)

func (g *grid) describe(context.Context, api.Grant, *api.None) (*api.Description, error) {
	text, err := g.Scenario.Text()
	return &api.Description{Name: g.Scenario.Name, Scenario: text, RealSites: g.realSites(), Level: api.LevelLab}, err
}

func (g *grid) submit(ctx context.Context, caller api.Grant, blob *api.Blob) (*api.Accepted, error) {
	s, err := g.readSubmission(ctx, blob)
	if err != nil {
		return nil, err
	}
	if err := g.check(s); err != nil {
		return nil, err
	}
	if err := sign(caller, s); err != nil {
		return nil, err
	}
	accepted, err := g.accept(ctx, caller, s)
	if err == nil {
		g.ledger.Claim(blob.Chunks)
	}
	return accepted, err
}

// accept makes the jobs of a submission that has been checked and signed.
func (g *grid) accept(ctx context.Context, caller api.Grant, s *api.Submission) (*api.Accepted, error) {
	if err := g.requireInputs(ctx, s); err != nil {
		return nil, err
	}
	if s.Batch != "" || slices.ContainsFunc(s.Jobs, func(r api.Request) bool { return len(r.After) > 0 }) {
		g.submitting.Lock()
		defer g.submitting.Unlock()
	}
	earlier, err := g.earlierJobsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	awaited, err := g.awaitedBy(ctx, caller, s)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, j := range awaited {
		if !j.Ended() && g.state.Job(id) == nil {
			return nil, tryAgain{fmt.Errorf("job %v has just been archived", id)}
		}
	}
	accepted := &api.Accepted{Jobs: earlier.reused}
	if _, repeated := g.state.Receipt(s.Nonce); !repeated {
		if err := checkLimits(&g.Scenario.Batch.Accounting, s, earlier.reused); err != nil {
			return nil, err
		}
		var study *api.Study
		if study, accepted.Notes, err = g.state.DraftStudy(api.Now(), s, earlier.reused); err != nil {
			return nil, err
		}
		if len(earlier.changed) > 0 && !s.RerunChanged {
			return nil, api.RefuseChanged(api.PlainBatch(s.Batch), earlier.changed)
		}
		g.apply(state.Cancelled{Jobs: earlier.changed, By: nameOf(caller)})
		g.apply(state.Submitted{Submission: s, Reused: earlier.reused, Others: earlier.others, Study: study, Archived: awaited})
	}
	receipt, _ := g.state.Receipt(s.Nonce)
	next := receipt.First
	for i, id := range accepted.Jobs {
		if id == 0 {
			accepted.Jobs[i] = next
			next++
		}
	}
	accepted.New = receipt.Count
	accepted.Notes = append(accepted.Notes, g.noteApart(s, accepted.Jobs)...)
	return accepted, nil
}

// noteApart tells of the first job that will not find the outputs of others under their own names.
func (g *grid) noteApart(s *api.Submission, ids []api.ID) []string {
	for i, id := range ids {
		if len(s.Jobs[i].After) == 0 {
			continue
		}
		if j := g.state.Job(id); j != nil && j.Apart {
			return []string{fmt.Sprintf("the outputs that job %v receives collide, with each other or with its inputs, so it finds "+
				"those of each job in a folder of their own, such as %s", id, api.JobFolder(j.Sources()[0]))}
		}
	}
	return nil
}

// awaitedBy returns the jobs that those of a submission wait for.
func (g *grid) awaitedBy(ctx context.Context, caller api.Grant, s *api.Submission) (_ map[api.ID]*api.Job, err error) {
	awaited, jobs := map[api.ID]*api.Job{}, finder{grid: g}
	for i := range s.Jobs {
		r := &s.Jobs[i]
		for _, d := range r.After {
			if d.Earlier > 0 {
				continue
			}
			if awaited[d.Job] == nil {
				awaited[d.Job], err = jobs.find(ctx, d.Job)
			}
			switch j := awaited[d.Job]; {
			case err != nil || j == nil:
				return nil, cmp.Or(err, g.errNoJob(d.Job))
			case d.Inputs && !owns(caller, j):
				return nil, mustOwn(caller, j, "take the outputs of")
			case d.Inputs && j.IsTask():
				return nil, r.Errorf("job %v has a goal, and so may have several results; fetch one, and give it as an input", j.ID)
			case d.Inputs && (!j.Real() || len(j.Spec.Command.Outputs) == 0):
				return nil, r.Errorf("job %v has no outputs to take; declare them, or only wait for it", j.ID)
			}
		}
	}
	return awaited, nil
}

func (g *grid) readSubmission(ctx context.Context, blob *api.Blob) (*api.Submission, error) {
	data, err := io.ReadAll(io.LimitReader(g.openBlob(ctx, *blob), maxSubmission+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSubmission {
		return nil, badinput.Errorf("", 0, "the submission is larger than %d MiB; submit it in parts", maxSubmission>>20)
	}
	s := new(api.Submission)
	return s, protocol.Decode(data, s)
}

// check refuses a submission with a job that could never run here.
func (g *grid) check(s *api.Submission) error {
	if err := s.Check(); err != nil {
		return err
	}
	if s.Plan != nil {
		if err := checkTasks(s); err != nil {
			return err
		}
	}
	realSites := g.realSites()
	for i := range s.Jobs {
		r := &s.Jobs[i]
		problem := g.misdirected(&r.Spec, realSites)
		if problem == "" && sizeOf(r) > maxRequest {
			problem = fmt.Sprintf("it takes more than %d MiB to describe; put many small inputs in a folder, and keep all below 60 GB", maxRequest>>20)
		}
		if problem != "" {
			return r.Errorf("%s", problem)
		}
	}
	return nil
}

// misdirected says why a job's scheduler cannot take it, or returns "".
func (g *grid) misdirected(job *protocol.Job, realSites []string) string {
	if job.Command != nil {
		for _, site := range job.Command.Sites {
			if !slices.Contains(realSites, site) {
				return badinput.Unknown("real site", site, realSites)
			}
		}
	}
	if job.To == protocol.Meta || job.To == protocol.Koala ||
		slices.ContainsFunc(g.Scenario.Actors, func(a scenario.Actor) bool { return protocol.Address(a.Name) == job.To }) {
		return ""
	}
	site := job.To.Name()
	isReal := slices.Contains(realSites, site)
	isEmulated := slices.ContainsFunc(g.Scenario.Sites, func(s *scenario.Site) bool { return s.Name == site })
	switch {
	case job.To.Role() != "batch" || !isReal && !isEmulated:
		return badinput.Unknown("site", cmp.Or(site, string(job.To)), append([]string{"meta", "koala"}, realSites...))
	case isEmulated && job.Command != nil:
		return fmt.Sprintf("site %s is emulated, and runs no command; send it to meta or to a real site", site)
	case isReal && job.Command == nil:
		return fmt.Sprintf("site %s is real, and runs only commands", site)
	}
	return ""
}

// earlierJobs are those that a batch has when it is submitted again.
type earlierJobs struct {
	// reused has, for each request, the job that need not run again, or 0.
	reused []api.ID
	// others are not named by the submission, and stay in the batch.
	others []api.ID
	// changed have succeeded or are under way, with other work than is now requested.
	changed []api.ID
}

// identify gives the dependencies on other requests the jobs that stand for those so far.
func (e *earlierJobs) identify(after []api.Dependency) {
	for i, d := range after {
		if d.Earlier > 0 {
			after[i].Job = e.reused[d.Earlier-1]
		}
	}
}

func (g *grid) earlierJobsOf(ctx context.Context, s *api.Submission) (earlier earlierJobs, err error) {
	earlier.reused = make([]api.ID, len(s.Jobs))
	if s.Batch == "" {
		return earlier, nil
	}
	ids, err := g.batch(ctx, s.Batch)
	if err != nil {
		return earlier, err
	}
	requested := make(map[string]int, len(s.Jobs))
	for i := range s.Jobs {
		requested[s.Jobs[i].Name] = i
	}
	g.mu.Lock()
	_, repeated := g.state.Receipt(s.Nonce)
	g.mu.Unlock()
	jobs := finder{grid: g}
	for _, id := range ids {
		j, err := jobs.find(ctx, id)
		if err != nil {
			return earlier, err
		}
		if j == nil {
			continue
		}
		i, named := requested[j.Name]
		if named {
			earlier.identify(s.Jobs[i].After)
		}
		switch {
		case !named:
			earlier.others = append(earlier.others, id)
		case repeated:
			earlier.reused[i] = id
		case j.Ended() && j.State != protocol.Succeeded:
			// It runs again, whatever it was.
		case j.SameWork(&s.Jobs[i]):
			earlier.reused[i] = id
		default:
			earlier.changed = append(earlier.changed, id)
		}
	}
	return earlier, nil
}

func (g *grid) cancelJobs(ctx context.Context, caller api.Grant, s *api.Selection) (*api.None, error) {
	if caller.User != "" {
		if err := g.eachOwnJob(ctx, caller, s.Jobs, "cancel", func(*api.Job) {}); err != nil {
			return nil, err
		}
	}
	for some := range slices.Chunk(s.Jobs, jobsAtOnce) {
		g.lockAndApply(state.Cancelled{Jobs: some, By: nameOf(caller)})
	}
	return &api.None{}, nil
}
