// Package batch is a site's batch system. It owns the queue and knows which job
// has which nodes. Which job starts is up to its policy, and how a job runs is
// up to the site. Grid jobs bypass the queue: their runners claim what it leaves.
package batch

import (
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the batch system to r. It finds its policy in r too.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.Done{}, &protocol.NodesChanged{},
		&protocol.Inquiry{}, &protocol.Watch{}, &protocol.Claim{}, &protocol.Release{}, &alarm.Ring{})
	actors.Register(r, func(ctx actors.Context, config *protocol.BatchConfig) (actors.Actor, error) {
		line := external.NewLine(ctx, r)
		return line.Connect(&batch{
			config: config,
			site:   protocol.SiteAddress(config.Site),
			policy: line.Batch(config.Policy, config.ByNodes),
			view:   policy.BatchView{Free: config.Nodes},
			jobs:   map[protocol.JobID]*job{},
		}), nil
	})
}

type batch struct {
	config *protocol.BatchConfig
	site   protocol.Address
	policy policy.Batch

	view policy.BatchView
	jobs map[protocol.JobID]*job // those queued or running
	down protocol.NodeSet

	holdings     []*holding
	reservations []claim
	watch        watch

	inbox    inbox
	outcomes []outcome          // to be sent at the end of this decision
	informed []protocol.Address // those whose Forecast still holds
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

	releases []release
	claims   []claim
}

func (b *batch) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Settled:
		return b.settle(ctx)
	case *protocol.Inquiry:
		b.answerInquiry(ctx, from)
		return nil
	case *protocol.Done:
		b.inbox.done = append(b.inbox.done, m)
	case *protocol.NodesChanged:
		b.inbox.changes = append(b.inbox.changes, m)
	case *protocol.Submit:
		b.inbox.submits = append(b.inbox.submits, m)
	case *protocol.Cancel:
		b.inbox.cancels = append(b.inbox.cancels, m)
	case *protocol.Claim:
		b.inbox.claims = append(b.inbox.claims, claim{m, from})
	case *protocol.Release:
		b.receiveRelease(release{m, from})
	case *protocol.Watch:
		b.watch.watcher, b.watch.every, b.watch.urgent = from, m.Every, true
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	ctx.Settle(actors.BatchLevel)
	return nil
}

// settle applies completions and releases, then failures and repairs, then
// arrivals, then cancellations, and makes one decision. Claims come last.
func (b *batch) settle(ctx actors.Context) error {
	b.view.Now = ctx.Now()
	in := b.inbox
	b.inbox = inbox{}
	for _, m := range in.done {
		for i := range m.Exits {
			b.complete(&m.Exits[i])
		}
	}
	for _, r := range in.releases {
		b.release(r)
	}
	for _, m := range in.changes {
		b.changeNodes(ctx, m)
	}
	for _, m := range in.submits {
		if err := b.admit(m.Jobs); err != nil {
			return err
		}
	}
	for _, m := range in.cancels {
		b.cancel(ctx, m.Job)
	}
	b.extendOverdue()
	b.redeem(ctx)
	if err := b.decide(ctx); err != nil {
		return fmt.Errorf("policy %q %w", b.config.Policy, err)
	}
	for _, c := range in.claims {
		b.answer(ctx, c)
	}
	if b.view.Disturbed && len(b.view.Queue) > 0 {
		ctx.Settle(actors.BatchLevel) // the claims have voided the policy's plan
	}
	b.alarm.Set(ctx, min(b.wake, b.nextReservation()))
	b.report(ctx)
	b.sendOutcomes(ctx)
	b.outdateForecasts(ctx)
	return nil
}
