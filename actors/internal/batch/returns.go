package batch

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/protocol"
)

// A departure is a job on its way back to its grid scheduler.
type departure struct {
	job *job
	// site is the one that it was recalled for, if it was.
	site, why string
}

// A recall is a grid scheduler's request for its queued jobs.
type recall struct {
	*protocol.Recall
	scheduler protocol.Address
}

// giveBack sends a job that is in no queue and on no node to its Return address.
// Until the end of this decision it can still be cancelled here.
func (b *batch) giveBack(j *job, site, why string) {
	j.place, j.BatchJob = nowhere, nil
	b.returns = append(b.returns, departure{j, site, why})
}

// recall gives back the first of a scheduler's waiting jobs that fit on another
// site's spare nodes. A job moves so only once for each attempt, since a site with
// free nodes need not start it at once.
func (b *batch) recall(r recall) {
	candidates := slices.Clone(b.held.outlasting[:min(len(b.held.outlasting), heldLookahead)])
	candidates = append(candidates, b.held.crowd.head(heldLookahead)...)
	for _, queued := range b.view.Queue {
		candidates = append(candidates, b.jobs[queued.ID])
	}
	taken, spare := 0, r.Spare.Workers
	for _, j := range candidates {
		waiting := j.place == planned || j.place == onHold
		if !waiting || j.recalled || j.spec.Return != r.scheduler || !mayRunOn(j.spec, r.For) || slots.FailedAt(r.For, j.setbacks.FailedOn) {
			continue
		}
		if taken+j.spec.Nodes > lease.Count(r.Spare, lease.Need(j.spec, b.view.Now)) {
			continue
		}
		portions := slots.Place(j.submitted, slots.Lasting(j.submitted, spare, r.Spare.Leases, b.view.Now))
		if portions == nil && slots.HasNeeds(j.submitted) {
			continue
		}
		taken, spare = taken+j.spec.Nodes, slots.Without(spare, portions)
		j.recalled = true
		b.dequeue(j)
		b.giveBack(j, r.For, "site "+r.For+" had idle nodes")
	}
}

func mayRunOn(spec *protocol.Job, site string) bool {
	return spec.Command == nil || spec.Command.Sites == nil || slices.Contains(spec.Command.Sites, site)
}

// sendReturns sends one message for each run of jobs that leave alike.
func (b *batch) sendReturns(ctx actors.Context) {
	var to protocol.Address
	var m *protocol.Returned
	send := func() {
		if m != nil {
			ctx.Send(to, m)
		}
	}
	for _, d := range b.returns {
		j := d.job
		if b.jobs[j.spec.ID] != j {
			continue // it was cancelled
		}
		b.forget(j)
		if m == nil || to != j.spec.Return || m.For != d.site || m.Why != d.why {
			send()
			to, m = j.spec.Return, &protocol.Returned{For: d.site, Why: d.why}
		}
		spec := *j.submitted
		spec.Past = j.past()
		m.Jobs = append(m.Jobs, spec)
	}
	send()
	b.returns = nil
}

func (j *job) past() *protocol.Past {
	past := &protocol.Past{Attempts: j.attempts, Start: j.start, Spans: j.spans, Setbacks: j.setbacks, Recalled: j.recalled}
	if len(j.spans) > 0 {
		past.End = j.spans[len(j.spans)-1].End
	}
	return past
}

// follow adds or removes a scheduler that hears of the site's load.
func (b *batch) follow(ctx actors.Context, follower protocol.Address, m *protocol.Follow) {
	b.followers = slices.DeleteFunc(b.followers, func(a protocol.Address) bool { return a == follower })
	if !m.Stop {
		b.followers = append(b.followers, follower)
		b.load = b.currentLoad()
		ctx.Send(follower, new(b.load))
	}
}

func (b *batch) currentLoad() protocol.Load {
	load := protocol.Load{Working: b.capacity(b.working(), b.workers.offers)}
	if b.config.Cluster != nil {
		load.Down = b.down
	}
	planning := len(b.view.Queue)+b.backlog.len() > 0
	load.Queued = planning || len(b.held.outlasting)+len(b.held.crowd.lines) > 0
	if !planning {
		load.Spare = b.capacity(b.view.Free, b.freeWorkers())
	}
	return load
}

func (b *batch) reportLoad(ctx actors.Context) {
	if len(b.followers) == 0 {
		return
	}
	load := b.currentLoad()
	sameNodes := lease.Equal(load.Working, b.load.Working) && slices.Equal(load.Down, b.load.Down)
	if sameNodes && load.Queued == b.load.Queued && lease.Equal(load.Spare, b.load.Spare) {
		return
	}
	b.load = load
	for _, follower := range b.followers {
		ctx.Send(follower, &load)
	}
}
