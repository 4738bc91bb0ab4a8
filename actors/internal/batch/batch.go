// Package batch is a site's batch system. It owns the queue and knows which job
// has which nodes. Which job starts is up to its policy, and how a job runs is
// up to the site. Grid jobs bypass the queue: their runners claim what it leaves.
package batch

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/batch/accounts"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the batch system to r. It finds its policy in r too.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.Done{}, &protocol.NodesChanged{},
		&protocol.Inquiry{}, &protocol.Follow{}, &protocol.Recall{}, &protocol.Requeued{},
		&protocol.Watch{}, &tidings.Rewatch{}, &protocol.Claim{}, &protocol.Release{},
		&protocol.Amend{}, &protocol.Evict{}, &alarm.Ring{})
	actors.Register(r, func(ctx actors.Context, config *protocol.BatchConfig) (actors.Actor, error) {
		return newBatch(ctx, r, config)
	})
}

type batch struct {
	registry  *actors.Registry
	line      *external.Line
	config    *protocol.BatchConfig
	site      protocol.Address
	policy    policy.Batch
	directory *accounts.Directory
	limits    *accounts.Limits // nil if there are none
	referee   referee
	// showsAll says that the policy orders the queue, and so gets all of it.
	showsAll bool
	// perNode says that the view has Nodes, and running jobs have Shares.
	perNode bool
	// plain says that the policy is one of package backfill. Any other may look at a job's
	// Spec, which must then be a copy without what a log has recorded.
	plain bool

	// view.Queue has the first jobs of the queue, and backlog the others.
	view      policy.BatchView
	backlog   backlog
	held      held
	comebacks []comeback
	spares    spares
	jobs      map[protocol.JobID]*job // those queued or running
	// arrivals counts the jobs that have been queued, each attempt by itself, and shown
	// those that have been put in the view.
	arrivals, shown int
	// noneOverdue is a time before which no running job is expected to end.
	noneOverdue protocol.Time
	awaited     awaited

	// Of all the nodes that the site has had, those that are down take no new job.
	nodes, down protocol.NodeSet
	leases      []protocol.Lease
	workers     workers

	holdings     holdings
	reservations []claim
	watches      []*watch
	followers    []protocol.Address
	load         protocol.Load // as the followers last heard it

	inbox    inbox
	outcomes []protocol.Outcome // to be sent at the end of this decision
	owners   []protocol.Address // of each of those
	waits    []protocol.Wait    // likewise
	returns  []departure        // likewise
	informed []inquirer         // those whose Forecast or Outlook still holds
	wake     protocol.Time      // when the policy wants to decide again, or Never
	alarm    alarm.Alarm
}

// inbox holds the messages of an instant until it settles, so that they take
// effect in a fixed order, whatever the steps in which they came.
type inbox struct {
	done    []*protocol.Done
	changes []*protocol.NodesChanged
	submits []*protocol.Submit
	cancels []*protocol.Cancel
	recalls []recall
	evicts  []*protocol.Evict
	amends  []protocol.Job
	// anyHeld says that one of the submits is the holder's.
	anyHeld bool

	releases []release
	claims   []claim
}

func (b *batch) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Settled:
		return b.settle(ctx)
	case *protocol.Inquiry:
		b.answerInquiry(ctx, from, m)
		return nil
	case *protocol.Follow:
		b.follow(ctx, from, m)
		return nil
	case *protocol.Recall:
		b.inbox.recalls = append(b.inbox.recalls, recall{m, from})
	case *protocol.Done:
		b.inbox.done = append(b.inbox.done, m)
	case *protocol.NodesChanged:
		b.inbox.changes = append(b.inbox.changes, m)
	case *protocol.Submit:
		b.inbox.submits = append(b.inbox.submits, m)
		b.inbox.anyHeld = b.inbox.anyHeld || from == protocol.Holder
	case *protocol.Cancel:
		b.inbox.cancels = append(b.inbox.cancels, m)
	case *protocol.Evict:
		b.inbox.evicts = append(b.inbox.evicts, m)
	case *protocol.Amend:
		b.inbox.amends = append(b.inbox.amends, m.Jobs...)
	case *protocol.Claim:
		b.inbox.claims = append(b.inbox.claims, claim{m, from})
	case *protocol.Release:
		b.receiveRelease(release{m, from})
	case *protocol.Watch:
		b.addWatch(from, m)
	case *tidings.Rewatch:
		b.rewatch(ctx, from, m)
		return nil
	case *protocol.BatchConfig:
		if err := b.reconfigure(ctx, m); err != nil {
			return err
		}
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	ctx.Settle(actors.BatchLevel)
	return nil
}

// settle applies completions and releases, then failures and repairs, then
// arrivals, then cancellations and recalls, and makes one decision. Claims come last.
func (b *batch) settle(ctx actors.Context) error {
	b.view.Now = ctx.Now()
	b.applyEnds(ctx)
	if b.yieldToHolder(ctx) {
		return nil
	}
	if err := b.applyArrivals(ctx); err != nil || b.yieldToHolder(ctx) {
		return err
	}
	b.extendOverdue()
	b.redeem(ctx)
	if err := b.schedule(ctx); err != nil {
		return fmt.Errorf("policy %q %w", b.config.Policy, err)
	}
	for _, c := range b.inbox.claims {
		b.answer(ctx, c)
	}
	b.inbox.claims = nil
	if b.view.Disturbed && len(b.view.Queue) > 0 {
		ctx.Settle(actors.BatchLevel) // the claims have voided the policy's plan
	}
	b.alarm.Set(ctx, min(b.wake, b.nextReservation(), b.nextComeback()))
	b.report(ctx)
	b.reportLoad(ctx)
	b.sendWaits(ctx)
	b.sendReturns(ctx)
	b.sendOutcomes(ctx)
	b.outdateForecasts(ctx)
	return nil
}

// applyEnds takes from the inbox all that frees nodes or takes them away.
func (b *batch) applyEnds(ctx actors.Context) {
	in := &b.inbox
	for _, m := range in.done {
		b.outcomes = slices.Grow(b.outcomes, len(m.Exits))
		for i := range m.Exits {
			b.complete(ctx, m.Exits[i])
		}
	}
	for _, r := range in.releases {
		b.release(r)
	}
	for _, m := range in.changes {
		b.changeNodes(ctx, m)
	}
	for _, m := range in.evicts {
		b.evict(ctx, m)
	}
	in.done, in.releases, in.changes, in.evicts = emptied(in.done), nil, nil, nil
}

// applyArrivals takes from the inbox all that changes the queue.
func (b *batch) applyArrivals(ctx actors.Context) error {
	in := &b.inbox
	b.requeuePreempted()
	if err := b.admitAll(ctx, in.submits, in.anyHeld); err != nil {
		return err
	}
	for _, m := range in.cancels {
		b.cancel(ctx, m.Job)
	}
	for _, r := range in.recalls {
		b.recall(r)
	}
	b.amend(ctx, in.amends)
	in.submits, in.anyHeld, in.cancels, in.recalls, in.amends = emptied(in.submits), false, nil, nil, nil
	return nil
}

// emptied returns a list's memory for use again. What was in it is cleared, since a
// pointer left to one job would keep its whole page of the workload.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// yieldToHolder puts off the decision if jobs have ended that others wait for, since
// those others belong in it. It reports whether it has.
func (b *batch) yieldToHolder(ctx actors.Context) bool {
	if !slices.Contains(b.owners, protocol.Holder) {
		return false
	}
	b.sendOutcomes(ctx)
	ctx.Settle(actors.BatchLevel)
	return true
}
