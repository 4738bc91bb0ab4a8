package batch

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// span returns the time for which a claim wants its nodes. It is never empty.
func (c claim) span(now protocol.Time) (start, end protocol.Time) {
	start = max(c.From, now)
	return start, max(c.Until, start.Add(protocol.Microsecond))
}

func (b *batch) setReservations(claims []claim) {
	v := &b.view
	v.Disturbed = v.Disturbed || len(claims) != len(v.Reserved)
	b.reservations, v.Reserved = claims, nil
	for _, c := range claims {
		start, end := c.span(0)
		v.Reserved = append(v.Reserved, policy.Reservation{Nodes: c.Nodes, Start: start, End: end})
	}
}

// staysFree reports whether the running jobs and the advance reservations leave
// room for a claim. Queued jobs do not count: they make way.
func (b *batch) staysFree(c claim) bool {
	free := timeline.Unplanned(b.wholeNodeView(), nil)
	start, end := c.span(b.view.Now)
	free.Advance(start)
	return free.Fits(c.Nodes, end.Sub(start))
}

// wholeNodeView returns a view whose running jobs can be counted by their nodes. Of the jobs
// that share a node, it gives that node to the last to end.
func (b *batch) wholeNodeView() *policy.BatchView {
	if b.config.Cluster == nil {
		return &b.view
	}
	v := b.view
	v.Running = make([]*policy.BatchJob, len(b.view.Running))
	var heldLonger protocol.NodeSet
	for i, job := range slices.Backward(b.view.Running) {
		v.Running[i] = &policy.BatchJob{Nodes: job.Held.Minus(heldLonger).Len(), End: job.End}
		heldLonger = heldLonger.Union(job.Held)
	}
	return &v
}

// redeem grants the advance reservations that are due, ahead of the site's queue.
// A failure, or a job that stays past its time, can break one.
func (b *batch) redeem(ctx actors.Context) {
	due := func(c claim) bool { return c.From <= b.view.Now }
	for _, c := range b.reservations {
		free := b.view.Free.Len()
		switch {
		case !due(c):
		case c.Nodes > free:
			b.refuse(ctx, c, fmt.Sprintf("%d of %d reserved nodes were idle", free, c.Nodes))
		default:
			b.grant(ctx, c)
		}
	}
	b.setReservations(slices.DeleteFunc(b.reservations, due))
}

// nextReservation returns when redeem has work to do, or Never.
func (b *batch) nextReservation() protocol.Time {
	next := protocol.Never
	for _, c := range b.reservations {
		next = min(next, c.From)
	}
	return next
}
