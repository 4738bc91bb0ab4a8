package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A claim is a runner's request for nodes.
type claim struct {
	*protocol.Claim
	runner protocol.Address
}

// A release is a runner's return of nodes.
type release struct {
	*protocol.Release
	runner protocol.Address
}

// A holding is all that one runner has claimed here. To the policy it is a
// running job.
type holding struct {
	*policy.BatchJob
	runner protocol.Address
	number int
	// lost are nodes that have failed. They stay the runner's until it has heard
	// of that and released them, even if they are repaired first.
	lost protocol.NodeSet
}

// holdings are those of all runners.
type holdings struct {
	byRunner map[protocol.Address]*holding
	// begun counts them so far, and gives each its number.
	begun int
	// nodes counts what they hold, and lost is all that they have lost.
	nodes int
	lost  protocol.NodeSet
}

func (hs *holdings) begin(runner protocol.Address, job *policy.BatchJob) *holding {
	if hs.byRunner == nil {
		hs.byRunner = map[protocol.Address]*holding{}
	}
	hs.begun++
	h := &holding{BatchJob: job, runner: runner, number: hs.begun}
	hs.byRunner[runner] = h
	return h
}

func (hs *holdings) oldestFirst() []*holding {
	return slices.SortedFunc(maps.Values(hs.byRunner), func(a, b *holding) int { return cmp.Compare(a.number, b.number) })
}

// receiveRelease withdraws open claims at once: a runner that has released all
// may be gone when they are granted.
func (b *batch) receiveRelease(r release) {
	b.inbox.releases = append(b.inbox.releases, r)
	if r.All {
		own := func(c claim) bool { return c.runner == r.runner }
		b.inbox.claims = slices.DeleteFunc(b.inbox.claims, own)
		b.setReservations(slices.DeleteFunc(b.reservations, own))
	}
}

func (b *batch) release(r release) {
	h := b.holdings.byRunner[r.runner]
	if h == nil {
		return
	}
	nodes := h.Held.Union(h.lost)
	if !r.All {
		nodes = nodes.Intersect(r.Nodes)
	}
	b.view.Free = b.view.Free.Union(nodes.Minus(b.down))
	if h.lost != nil {
		h.lost, b.holdings.lost = h.lost.Minus(nodes), b.holdings.lost.Minus(nodes)
		pool.MarkDown(b.view.Nodes, b.unavailable())
	}
	b.hold(h, h.Held.Minus(nodes), cmp.Or(r.Until, h.End))
	if h.Held == nil && h.lost == nil {
		delete(b.holdings.byRunner, r.runner)
	}
}

// hold changes a holding behind the policy's back.
func (b *batch) hold(h *holding, nodes protocol.NodeSet, until protocol.Time) {
	if h.Held != nil {
		b.removeRunning(h.BatchJob)
		b.addFree(h.Shares, 1)
	}
	b.takeNodes(h.BatchJob, b.wholeNodes(nodes))
	b.holdings.nodes += nodes.Len() - h.Nodes
	h.Nodes, h.End = nodes.Len(), max(until, b.view.Now.Add(protocol.Microsecond))
	h.Estimate = h.End.Sub(h.Submit)
	if nodes != nil {
		b.insertRunning(h.BatchJob)
	}
	b.view.Disturbed = true
}

// loseClaimed tells runners of their failed nodes. What then becomes of a job is
// up to its runner.
func (b *batch) loseClaimed(ctx actors.Context, down protocol.NodeSet) {
	for _, h := range b.holdings.oldestFirst() {
		lost := h.Held.Intersect(down)
		if lost != nil {
			h.lost, b.holdings.lost = h.lost.Union(lost), b.holdings.lost.Union(lost)
			b.hold(h, h.Held.Minus(lost), h.End)
			ctx.Send(h.runner, &protocol.Lost{Job: h.ID, Nodes: lost})
		}
		b.view.Free = b.view.Free.Minus(h.lost)
	}
}

// answer grants, reserves or refuses a claim.
func (b *batch) answer(ctx actors.Context, c claim) {
	now, free := b.view.Now, lease.Lasting(b.view.Free, b.leases, c.Lasting).Len()
	switch {
	case b.config.LocalFirst && len(b.view.Queue) > 0:
		b.refuse(ctx, c, "the site's own jobs were waiting")
	case c.From <= now && c.Nodes > free:
		b.refuse(ctx, c, fmt.Sprintf("%d of %d nodes were idle", free, c.Nodes))
	case (c.From > now || len(b.reservations) > 0) && !b.staysFree(c):
		b.refuse(ctx, c, "running jobs and reservations left too few nodes for its time")
	case c.From > now:
		b.setReservations(append(b.reservations, c))
	default:
		b.grant(ctx, c)
	}
}

func (b *batch) grant(ctx actors.Context, c claim) {
	now, nodes := b.view.Now, b.pick(c.Nodes, c.Lasting)
	h := b.holdings.byRunner[c.runner]
	if h == nil {
		claimed := &policy.BatchJob{ID: c.Job, Submit: now, Eligible: now, Start: now, Claimed: true, Spec: &protocol.Job{ID: c.Job}, Terms: &noTerms}
		h = b.holdings.begin(c.runner, claimed)
	}
	b.hold(h, h.Held.Union(nodes), c.Until)

	granted := &protocol.Granted{Job: c.Job, Part: c.Part, Nodes: nodes, Submissions: 1}
	if c.Malleable && b.config.Collection {
		granted.Submissions = c.Nodes
		granted.Ready = now.Add(protocol.Seconds(b.config.SubmitCost.Seconds() * float64(c.Nodes)))
	}
	ctx.Send(c.runner, granted)
}

// refuse also corrects the view that led to the claim. Otherwise a scheduler
// would make the same claim again, at this same instant.
func (b *batch) refuse(ctx actors.Context, c claim, why string) {
	ctx.Send(c.runner, &protocol.Refused{Job: c.Job, Part: c.Part, Why: why, Rivals: b.rivals(c.Nodes - b.view.Free.Len())})
	for _, w := range b.watches {
		w.urgent = true
	}
}

// rivals returns the site's own jobs that started last and hold that many nodes.
func (b *batch) rivals(nodes int) (ids []protocol.JobID) {
	var running []*job
	for _, r := range b.view.Running {
		if j := b.jobs[r.ID]; j != nil {
			running = append(running, j)
		}
	}
	slices.SortStableFunc(running, func(a, b *job) int { return cmp.Compare(b.start, a.start) })
	for ; nodes > 0 && len(running) > 0; running = running[1:] {
		ids, nodes = append(ids, running[0].ID), nodes-running[0].Nodes
	}
	return ids
}
