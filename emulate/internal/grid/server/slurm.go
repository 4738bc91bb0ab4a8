package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// The calls of the stand-in for Slurm. Its scripts run as whoever started the grid, so
// no other token may make them.

const (
	// watchPatience is how long a Watch waits for news.
	watchPatience = 2 * time.Second
	// stallPause is how long a submission stalls before its command is told to ask again.
	stallPause = 100 * time.Millisecond
	// maxScript is the size of the largest that Slurm takes.
	maxScript = 4 << 20
)

var errNoStandIn = errors.New("this grid is no stand-in for Slurm; gridstage slurm up starts one")

func allowSlurm[Q, A any](t callTable, method api.Method[Q, A], serve func(*grid, context.Context, *Q) (*A, error), how storing) {
	allow(t, []token.Role{token.Owner}, method, func(g *grid, ctx context.Context, _ api.Grant, request *Q) (*A, error) {
		if g.standIn == nil {
			return nil, errNoStandIn
		}
		select {
		case <-g.standIn.begun:
			return serve(g, ctx, request)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}, how)
}

// lockAtPresent takes g.mu, and brings the state's calendar up to the clock.
func (g *grid) lockAtPresent() {
	g.mu.Lock()
	g.advance()
}

func (g *grid) advance() { g.apply(state.Advanced{To: g.Pacer.Pace().Time}) }

func refused(code standin.Code, why string) *standin.Accepted {
	return &standin.Accepted{Refusal: &standin.Refusal{Code: code, Why: why}}
}

func (g *grid) submitSlurm(ctx context.Context, s *standin.Submission) (*standin.Accepted, error) {
	if len(s.Script) > maxScript {
		return nil, badinput.Errorf("", 0, "the script is larger than %d MiB", maxScript>>20)
	}
	g.lockAtPresent()
	_, repeated := g.state.Receipt(s.Nonce)
	fault := g.state.SubmitFault()
	draft, refusal := g.state.CheckSlurm(s)
	g.mu.Unlock()
	switch {
	case repeated:
		return g.answerSubmission(ctx, s, fault)
	case fault == scenario.SubmitStalls:
		return refused(standin.Stalled, "a fault stalls submissions"), api.Sleep(ctx, stallPause)
	case fault == scenario.SubmitRefuses:
		return refused(standin.Unavailable, "a fault refuses submissions"), nil
	case refusal != nil:
		return &standin.Accepted{Refusal: refusal}, nil
	case s.TestOnly:
		g.lockAtPresent()
		defer g.mu.Unlock()
		return g.state.Trial(draft), nil
	}
	inputs, err := g.storeScript(ctx, s)
	if err != nil {
		return nil, err
	}
	g.lockAtPresent()
	g.apply(state.SlurmSubmitted{Nonce: s.Nonce, Draft: draft, Inputs: inputs})
	g.mu.Unlock()
	return g.answerSubmission(ctx, s, fault)
}

// answerSubmission waits until the actors have had the jobs, since it is they who apply limits.
func (g *grid) answerSubmission(ctx context.Context, s *standin.Submission, fault string) (*standin.Accepted, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	g.play(ctx, nil)
	receipt, _ := g.state.Receipt(s.Nonce)
	if why := g.state.Rejection(receipt); why != "" {
		g.apply(state.SlurmRefused{Receipt: receipt})
		return refused(standin.OverLimit, why), nil
	}
	if fault == scenario.SubmitLoses {
		return refused(standin.AnswerLost, "a fault has lost the answer to the submission"), nil
	}
	return &standin.Accepted{ID: standin.ID(receipt.First), Cluster: g.standIn.grid.Site(s.Cluster).Name, Now: g.state.Date()}, nil
}

// storeScript returns the script and the environment of a submission as blobs. In the store
// many jobs can share them.
func (g *grid) storeScript(ctx context.Context, s *standin.Submission) (blobs []api.Blob, _ error) {
	if s.Emulated != nil || s.Interactive {
		return nil, nil
	}
	if err := g.roomForJobs(); err != nil {
		return nil, err
	}
	const inlined = 2048 // in all the records together
	for _, data := range [][]byte{s.Script, []byte(strings.Join(s.Env, "\x00"))} {
		blob := api.Blob{Size: int64(len(data))}
		if len(data)*max(len(s.Array), 1) <= inlined {
			blob.Inline, data = data, nil
		}
		for piece := range slices.Chunk(data, api.ChunkSize) {
			chunk := &api.Chunk{Name: api.ChunkName(piece), Data: piece}
			if err := g.putInput(ctx, api.Grant{ID: g.standIn.sender}, chunk); err != nil {
				return nil, err
			}
			blob.Chunks = append(blob.Chunks, chunk.Name)
		}
		blobs = append(blobs, blob)
	}
	return blobs, nil
}

// answers remembers those to the last requests that must not be served twice.
type answers []remembered

type remembered struct {
	nonce  string
	answer any
}

// once returns the earlier answer to a nonce, or else one that serve fills in.
func once[A any](known *answers, nonce string, serve func(*A)) *A {
	for _, r := range *known {
		if answer, ok := r.answer.(*A); ok && r.nonce == nonce {
			return answer
		}
	}
	answer := new(A)
	serve(answer)
	*known = append((*known)[max(0, len(*known)+1-keptNonces):], remembered{nonce, answer})
	return answer
}

// controlSlurm answers when the actors have heard of it, so that the next listing shows it.
func (g *grid) controlSlurm(ctx context.Context, c *standin.Control) (*standin.Controlled, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	answer := once(&g.standIn.answers, c.Nonce, func(a *standin.Controlled) { g.apply(state.SlurmControlled{Control: c, Answer: a}) })
	g.play(ctx, nil)
	return answer, nil
}

func (g *grid) startStep(_ context.Context, start *standin.StepStart) (*standin.StepStarted, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	return once(&g.standIn.answers, start.Nonce, func(a *standin.StepStarted) { g.apply(state.StepStarts{StepStart: start, Answer: a}) }), nil
}

func (g *grid) endStep(ctx context.Context, end *standin.StepEnd) (*api.None, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	if g.apply(state.StepEnded{StepEnd: end}).Dirty { // it has ended its job
		g.play(ctx, nil)
	}
	return &api.None{}, nil
}

func (g *grid) watchSlurm(ctx context.Context, w *standin.Watch) (*standin.Watched, error) {
	ctx, cancel := context.WithTimeout(ctx, watchPatience)
	defer cancel()
	g.lockAtPresent()
	defer g.mu.Unlock()
	g.apply(state.JobWatched{Job: w.Job})
	for {
		answer, news := g.state.Watch(w)
		if news || !g.await(ctx, &g.standIn.changed) {
			return answer, nil
		}
		g.advance()
	}
}

func (g *grid) overview(context.Context, *api.None) (*standin.Overview, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	return g.state.Overview(), nil
}

func (g *grid) listSlurm(ctx context.Context, q *standin.Query) (*standin.Listing, error) {
	g.lockAtPresent()
	defer g.mu.Unlock()
	var archived []*api.Job
	for read := -1; q.Accounting && !q.Open && read != g.state.Forgotten(); {
		read = g.state.Forgotten()
		g.mu.Unlock()
		var err error
		archived, err = g.archivedSlurmJobs(ctx, q)
		g.lockAtPresent()
		if err != nil {
			return nil, err
		}
	}
	listing := g.state.ListSlurm(q, archived)
	if !q.Detail {
		listing.Pack()
	}
	return listing, nil
}

// archivedSlurmJobs reads the pages that may have jobs which a query selects.
func (g *grid) archivedSlurmJobs(ctx context.Context, q *standin.Query) (jobs []*api.Job, _ error) {
	first, last := q.After, standin.FirstBackground
	if len(q.IDs) > 0 {
		first, last = max(first, slices.Min(q.IDs)), slices.Max(q.IDs)
	}
	pages, err := g.ledger.Pages(ctx)
	if err != nil {
		return nil, err
	}
	for _, number := range pages {
		if number < ledger.PageOf(api.ID(first)) {
			continue
		}
		page, err := g.ledger.Page(ctx, number)
		if err != nil {
			return nil, err
		}
		for _, j := range page {
			if j.Slurm == nil {
				continue
			}
			if cmp.Or(j.Slurm.Job.Array, j.Slurm.Job.ID) > last {
				return jobs, nil
			}
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

// findTask returns the job of a name such as 7_3, or nil if it is no task of the stand-in's.
func (g *grid) findTask(ctx context.Context, name string) ([]api.ID, error) {
	first, index, isTask := strings.Cut(name, "_")
	array, isNumber := api.ParseID(first)
	jobs := finder{grid: g}
	for id := array; isTask && isNumber; id++ {
		j, err := jobs.find(ctx, id)
		if err != nil || j == nil || j.Slurm == nil || j.Slurm.Job.Array != standin.ID(array) {
			return nil, err
		}
		if strconv.Itoa(j.Slurm.Job.Task) == index {
			return []api.ID{id}, nil
		}
	}
	return nil, nil
}

// injectTrouble returns the input for a fault, and says what it does.
func (g *grid) injectTrouble(m *protocol.Trouble) (_ []state.Input, summary string, _ error) {
	if g.standIn == nil {
		return nil, "", badinput.Errorf(eventSource, 0, "%v", errNoStandIn)
	}
	summary = "caused " + m.Fault
	if m.Jobs != "" {
		g.mu.Lock()
		victims, spared := g.state.Victims(m.Jobs)
		g.mu.Unlock()
		switch {
		case victims == 0 && spared != nil:
			return nil, "", badinput.Errorf(eventSource, 0, "job %d is %s, and a fault needs one that runs", spared.ID, spared.State)
		case victims == 0:
			return nil, "", badinput.Errorf(eventSource, 0, "no job has the id or the name %q", m.Jobs)
		}
		summary += " for " + units.Count(victims, "job")
	}
	return []state.Input{{From: protocol.Operator, To: protocol.Record, Message: m}}, summary, nil
}
