// Package network moves files between sites, over links that transfers share
// max-min fairly. It does not know who needs a file, or why.
package network

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the network to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Transfer{}, &alarm.Ring{})
	actors.Register(r, func(_ actors.Context, config *protocol.NetworkConfig) (actors.Actor, error) {
		return &network{routes: topology.New(config.Topology)}, nil
	})
}

type network struct {
	routes *topology.Map
	flows  []*flow
	now    protocol.Time // up to which the flows have been moved
	alarm  alarm.Alarm
}

// A flow is a copy under way. It waits out the latency of its route, and then
// moves at its share.
type flow struct {
	protocol.Copy
	job    protocol.JobID
	client protocol.Address
	lanes  []*topology.Lane
	begin  protocol.Time
	left   float64 // bytes
	rate   float64 // bytes/s; zero until it begins
}

// next returns when the flow begins or, at its present rate, ends.
func (f *flow) next(now protocol.Time) protocol.Time {
	if f.rate == 0 {
		return f.begin
	}
	return now.Add(protocol.Seconds(f.left / f.rate))
}

func (n *network) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	n.advance(ctx)
	switch m := msg.(type) {
	case *protocol.Transfer:
		if err := n.transfer(from, m); err != nil {
			return err
		}
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	// What is left of a flow may take no time at its new rate.
	for n.reshare() == n.now {
		n.advance(ctx)
	}
	n.alarm.Set(ctx, n.next())
	return nil
}

// advance moves the flows up to the present, and delivers those that are through.
func (n *network) advance(ctx actors.Context) {
	now := ctx.Now()
	n.flows = slices.DeleteFunc(n.flows, func(f *flow) bool {
		if f.rate > 0 && f.next(n.now) <= now {
			ctx.Send(f.client, &protocol.Arrived{Job: f.job, Copy: f.Copy})
			return true
		}
		f.left -= float64(f.rate * now.Sub(n.now).Seconds())
		return false
	})
	n.now = now
}

func (n *network) transfer(client protocol.Address, m *protocol.Transfer) error {
	ofJob := func(f *flow) bool { return f.client == client && f.job == m.Job }
	n.flows = slices.DeleteFunc(n.flows, func(f *flow) bool { return ofJob(f) && !slices.Contains(m.Copies, f.Copy) })
	for _, c := range m.Copies {
		if slices.ContainsFunc(n.flows, func(f *flow) bool { return ofJob(f) && f.Copy == c }) {
			continue
		}
		route, ok := n.routes.Route(c.From, c.To)
		if !ok {
			return fmt.Errorf("no route leads from %s to %s", c.From, c.To)
		}
		n.flows = append(n.flows, &flow{
			Copy: c, job: m.Job, client: client, lanes: route.Lanes, begin: n.now.Add(route.Latency), left: float64(c.Bytes),
		})
	}
	return nil
}

// reshare gives the flows that have begun their rates, and returns next.
func (n *network) reshare() protocol.Time {
	share(slices.DeleteFunc(slices.Clone(n.flows), func(f *flow) bool { return f.begin > n.now }))
	return n.next()
}

// next returns when a flow next begins or ends, or Never.
func (n *network) next() protocol.Time {
	next := protocol.Never
	for _, f := range n.flows {
		next = min(next, max(n.now, f.next(n.now)))
	}
	return next
}

// Inspect implements actors.Inspector.
func (n *network) Inspect() any {
	flows := make([]string, len(n.flows))
	for i, f := range n.flows {
		flows[i] = fmt.Sprintf("%s for %s, from %s to %s: %.0f bytes left at %v, at %.0f bytes/s", f.File, f.job, f.From, f.To, f.left, n.now, f.rate)
	}
	return flows
}
