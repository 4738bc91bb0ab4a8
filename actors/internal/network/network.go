// Package network moves files between sites, over links that transfers share
// max-min fairly. It does not know who needs a file, or why.
package network

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the network to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Transfer{}, &alarm.Ring{})
	actors.Register(r, func(_ actors.Context, config *protocol.NetworkConfig) (actors.Actor, error) {
		return newNetwork(config), nil
	})
}

type network struct {
	routes *topology.Map
	lanes  map[*topology.Lane]*lane
	// byJob has all flows. Each is waiting, in the order of their beginning, or in one of the
	// busy streams.
	byJob   map[owner][]*flow
	waiting []*flow
	streams map[[2]string]*stream // by their ends
	busy    []*stream
	// unshared says that flows have begun or ended since the rates were set.
	unshared bool

	flows int           // so far
	now   protocol.Time // up to which the flows have been moved
	alarm alarm.Alarm
}

// An owner is the job that a copy is for, and who asked for it.
type owner struct {
	client protocol.Address
	job    protocol.JobID
}

// A flow is a copy under way. It waits out the latency of its route, and then
// moves at its share.
type flow struct {
	protocol.Copy
	owner
	number int
	stream *stream
	begin  protocol.Time
	// mark is what the count of its band will be when it has no bytes left.
	mark uint64
}

func byNumber(a, b *flow) int { return cmp.Compare(a.number, b.number) }

func newNetwork(config *protocol.NetworkConfig) *network {
	return &network{
		routes: topology.New(config.Topology), lanes: map[*topology.Lane]*lane{},
		byJob: map[owner][]*flow{}, streams: map[[2]string]*stream{},
	}
}

func (n *network) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	n.advance(ctx)
	switch m := msg.(type) {
	case *protocol.Transfer:
		if err := n.transfer(owner{from, m.Job}, m.Copies); err != nil {
			return err
		}
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	// What is left of a flow may take no time at its new rate.
	next := n.reshare()
	for next == n.now {
		n.advance(ctx)
		next = n.reshare()
	}
	n.alarm.Set(ctx, next)
	return nil
}

// advance moves the flows up to the present, and delivers those that are through.
func (n *network) advance(ctx actors.Context) {
	var through []*flow
	for _, s := range n.busy {
		through = append(through, s.advance(n.now, ctx.Now())...)
	}
	n.now = ctx.Now()
	slices.SortFunc(through, byNumber)
	for _, f := range through {
		ctx.Send(f.client, &protocol.Arrived{Job: f.job, Copy: f.Copy})
		n.setFlows(f.owner, slices.DeleteFunc(n.byJob[f.owner], func(other *flow) bool { return other == f }))
		n.unshared = true
	}
}

// transfer makes some copies the only ones of their owner.
func (n *network) transfer(o owner, copies []protocol.Copy) error {
	var flows []*flow
	for _, f := range n.byJob[o] {
		if slices.Contains(copies, f.Copy) {
			flows = append(flows, f)
		} else {
			n.abandon(f)
		}
	}
	for _, c := range copies {
		if slices.ContainsFunc(flows, func(f *flow) bool { return f.Copy == c }) {
			continue
		}
		s, err := n.streamFor(c)
		if err != nil {
			return err
		}
		n.flows++
		f := &flow{Copy: c, owner: o, number: n.flows, stream: s, begin: n.now.Add(s.latency)}
		later := sort.Search(len(n.waiting), func(i int) bool { return n.waiting[i].begin > f.begin })
		flows, n.waiting = append(flows, f), slices.Insert(n.waiting, later, f)
	}
	n.setFlows(o, flows)
	return nil
}

func (n *network) setFlows(o owner, flows []*flow) {
	if len(flows) == 0 {
		delete(n.byJob, o)
	} else {
		n.byJob[o] = flows
	}
}

func (n *network) abandon(f *flow) {
	if i := slices.Index(n.waiting, f); i >= 0 {
		n.waiting = slices.Delete(n.waiting, i, i+1)
		return
	}
	f.stream.remove(f)
	n.unshared = true
}

func (n *network) streamFor(c protocol.Copy) (*stream, error) {
	ends := [2]string{c.From, c.To}
	if n.streams[ends] == nil {
		route, ok := n.routes.Route(c.From, c.To)
		if !ok {
			return nil, fmt.Errorf("no route leads from %s to %s", c.From, c.To)
		}
		n.streams[ends] = n.newStream(route)
	}
	return n.streams[ends], nil
}

func (n *network) newStream(route topology.Route) *stream {
	s := &stream{latency: route.Latency}
	for _, l := range route.Lanes {
		if n.lanes[l] == nil {
			n.lanes[l] = &lane{bandwidth: l.Bandwidth}
		}
		s.lanes = append(s.lanes, n.lanes[l])
	}
	return s
}

// reshare gives the flows that have begun their rates, and returns next.
func (n *network) reshare() protocol.Time {
	n.busy = slices.DeleteFunc(n.busy, func(s *stream) bool { return len(s.flows) == 0 })
	for len(n.waiting) > 0 && n.waiting[0].begin <= n.now {
		f := n.waiting[0]
		if len(f.stream.flows) == 0 {
			n.busy = append(n.busy, f.stream)
		}
		f.stream.add(f)
		n.waiting, n.unshared = n.waiting[1:], true
	}
	if n.unshared {
		slices.SortFunc(n.busy, func(a, b *stream) int { return byNumber(a.oldest(), b.oldest()) })
		share(slices.Clone(n.busy))
		n.unshared = false
	}
	return n.next()
}

// next returns when a flow next begins or ends, or Never.
func (n *network) next() protocol.Time {
	next := protocol.Never
	if len(n.waiting) > 0 {
		next = n.waiting[0].begin
	}
	for _, s := range n.busy {
		next = min(next, s.nextEnd(n.now))
	}
	return next
}

// Inspect implements actors.Inspector.
func (n *network) Inspect() any {
	flows := []string{}
	describe := func(f *flow, left, rate float64) {
		flows = append(flows,
			fmt.Sprintf("%s for %s, from %s to %s: %.0f bytes left at %v, at %.0f bytes/s", f.File, f.job, f.From, f.To, left, n.now, rate))
	}
	for _, s := range n.busy {
		for _, b := range s.bands {
			for _, f := range b.flows {
				describe(f, b.left(f), s.rate)
			}
		}
	}
	for _, f := range n.waiting {
		describe(f, float64(f.Bytes), 0)
	}
	return flows
}
