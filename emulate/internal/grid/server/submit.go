package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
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
	accepted := &api.Accepted{Jobs: make([]api.ID, len(s.Jobs))}
	var earlier earlierJobs
	if s.Batch != "" {
		g.submitting.Lock()
		defer g.submitting.Unlock()
		if earlier, err = g.reuse(ctx, s, accepted); err != nil {
			return nil, err
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if receipt, repeated := g.book.receipt(s.Nonce); repeated {
		return repeat(receipt, accepted), nil
	}
	study, err := g.draftStudy(s, accepted)
	if err != nil {
		return nil, err
	}
	if len(earlier.changed) > 0 && !s.RerunChanged {
		return nil, api.RefuseChanged(s.Batch, earlier.changed)
	}
	g.cancelOpen(earlier.changed)
	g.accept(s, accepted, earlier.others)
	g.queueStudy(study, accepted.New)
	g.ledger.Claim(blob.Chunks)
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

// earlierJobs are those of a batch that a new submission of it does not reuse.
type earlierJobs struct {
	// others are not named by the submission, and stay in the batch.
	others []api.ID
	// changed have succeeded or are under way, with other work than is now requested.
	changed []api.ID
}

// reuse fills in the jobs of a batch that need not run again.
func (g *grid) reuse(ctx context.Context, s *api.Submission, accepted *api.Accepted) (earlier earlierJobs, err error) {
	ids, err := g.batch(ctx, s.Batch)
	if err != nil {
		return earlier, err
	}
	requested := make(map[string]int, len(s.Jobs))
	for i := range s.Jobs {
		requested[s.Jobs[i].Name] = i
	}
	g.mu.Lock()
	_, repeated := g.book.receipt(s.Nonce)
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
			accepted.Jobs[i] = id
		case j.Ended() && j.State != protocol.Succeeded:
			// It runs again, whatever it was.
		case j.SameWork(&s.Jobs[i]):
			accepted.Jobs[i] = id
		default:
			earlier.changed = append(earlier.changed, id)
		}
	}
	return earlier, nil
}

// repeat answers a submission that was accepted before.
func repeat(r ledger.Receipt, accepted *api.Accepted) *api.Accepted {
	for i, id := range accepted.Jobs {
		if id == 0 {
			accepted.Jobs[i] = r.First + api.ID(i)
		}
	}
	accepted.New = r.Count
	return accepted
}

// accept makes a job of each request that has none.
func (g *grid) accept(s *api.Submission, accepted *api.Accepted, others []api.ID) {
	b := &g.book
	receipt := ledger.Receipt{Nonce: s.Nonce, First: b.lastID + 1}
	for i, id := range accepted.Jobs {
		for _, input := range s.Jobs[i].Inputs {
			g.ledger.Claim(input.Chunks)
		}
		if id != 0 {
			continue
		}
		b.lastID++
		j := &api.Job{ID: b.lastID, Batch: s.Batch, Request: s.Jobs[i], State: api.Queued, Submitted: api.Now()}
		b.jobs[j.ID], accepted.Jobs[i] = j, j.ID
		b.touch(j)
		g.door.wait(j)
		g.events.add(j.ID, "submitted")
		receipt.Count++
	}
	accepted.New = receipt.Count
	b.keep(receipt)
	change := b.pending()
	change.Receipts = append(change.Receipts, receipt)
	if s.Batch != "" {
		batch := api.Batch{Name: s.Batch, Jobs: slices.Concat(others, accepted.Jobs)}
		slices.Sort(batch.Jobs)
		b.batches[s.Batch], change.Batches = &batch, append(change.Batches, batch)
	}
	g.poke()
}

func (g *grid) cancelJobs(_ context.Context, _ api.Grant, s *api.Selection) (*api.None, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancelOpen(s.Jobs)
	return &api.None{}, nil
}

// cancelOpen cancels those of the jobs that have not ended.
func (g *grid) cancelOpen(ids []api.ID) {
	now := time.Now()
	// From the back, each leaves its line at no cost.
	for _, id := range slices.Backward(ids) {
		if j := g.book.open(id); j != nil {
			g.cancel(j, now)
		}
	}
}
