// Package batch is a site's batch system. It owns the queue and knows which job
// has which nodes. Which job starts is up to its policy, and how a job runs is
// up to the site.
package batch

import (
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the batch system to r. It finds its policy in r too.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.Done{}, &protocol.NodesChanged{},
		&protocol.Inquiry{}, &alarm.Ring{})
	actors.Register(r, func(_ actors.Context, config *protocol.BatchConfig) (actors.Actor, error) {
		newPolicy, ok := actors.Lookup[policy.NewBatch](r, config.Policy)
		if !ok {
			return nil, fmt.Errorf("no batch policy %q is registered", config.Policy)
		}
		return &batch{
			config: config,
			site:   protocol.SiteAddress(config.Site),
			policy: newPolicy(policy.BatchOptions{ByNodes: config.ByNodes}),
			view:   policy.BatchView{Free: config.Nodes},
			jobs:   map[protocol.JobID]*job{},
		}, nil
	})
}

type batch struct {
	config *protocol.BatchConfig
	site   protocol.Address
	policy policy.Batch

	view policy.BatchView
	jobs map[protocol.JobID]*job // those queued or running
	down protocol.NodeSet

	inbox    inbox
	outcomes []outcome          // to be sent at the end of this decision
	informed []protocol.Address // those whose Forecast still holds
	alarm    alarm.Alarm
}

// inbox holds the messages of an instant until it settles, so that they take
// effect in a fixed order, whatever the steps in which they came.
type inbox struct {
	done    []*protocol.Done
	changes []*protocol.NodesChanged
	submits []*protocol.Submit
	cancels []*protocol.Cancel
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
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	ctx.Settle(actors.BatchLevel)
	return nil
}

// settle applies completions, then failures and repairs, then arrivals, then
// cancellations, and makes one decision.
func (b *batch) settle(ctx actors.Context) error {
	b.view.Now = ctx.Now()
	in := b.inbox
	b.inbox = inbox{}
	for _, m := range in.done {
		for i := range m.Exits {
			b.complete(&m.Exits[i])
		}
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
	if err := b.decide(ctx); err != nil {
		return fmt.Errorf("policy %q %w", b.config.Policy, err)
	}
	b.sendOutcomes(ctx)
	b.outdateForecasts(ctx)
	return nil
}
