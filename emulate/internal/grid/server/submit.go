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
	return &api.Description{Name: g.Scenario.Name, Scenario: text, RealSites: g.realSites()}, err
}

func (g *grid) submit(ctx context.Context, _ api.Grant, blob *api.Blob) (*api.Accepted, error) {
	s, err := g.readSubmission(ctx, blob)
	if err != nil {
		return nil, err
	}
	if err := g.check(s); err != nil {
		return nil, err
	}
	if err := g.requireInputs(ctx, s); err != nil {
		return nil, err
	}
	if s.Batch != "" {
		g.submitting.Lock()
		defer g.submitting.Unlock()
	}
	earlier, err := g.earlierJobsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	accepted := &api.Accepted{Jobs: earlier.reused}
	if _, repeated := g.state.Receipt(s.Nonce); !repeated {
		var study *api.Study
		if study, accepted.Notes, err = g.state.DraftStudy(api.Now(), s, earlier.reused); err != nil {
			return nil, err
		}
		if len(earlier.changed) > 0 && !s.RerunChanged {
			return nil, api.RefuseChanged(s.Batch, earlier.changed)
		}
		g.apply(state.Cancelled{Jobs: earlier.changed})
		g.apply(state.Submitted{Submission: s, Reused: earlier.reused, Others: earlier.others, Study: study})
		g.ledger.Claim(blob.Chunks)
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
	return accepted, nil
}

func (g *grid) readSubmission(ctx context.Context, blob *api.Blob) (*api.Submission, error) {
	r := blob.Reader(0, func(name string) ([]byte, error) { return g.ledger.GetChunk(ctx, name) })
	data, err := io.ReadAll(io.LimitReader(r, maxSubmission+1))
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

func (g *grid) cancelJobs(_ context.Context, _ api.Grant, s *api.Selection) (*api.None, error) {
	for some := range slices.Chunk(s.Jobs, jobsAtOnce) {
		g.lockAndApply(state.Cancelled{Jobs: some})
	}
	return &api.None{}, nil
}
