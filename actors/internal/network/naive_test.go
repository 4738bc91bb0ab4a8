package network

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/actortest"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/protocol"
)

// naive is a network that looks at every flow for every message.
type naive struct {
	routes *topology.Map
	flows  []*naiveFlow
	now    protocol.Time
	alarm  alarm.Alarm
}

type naiveFlow struct {
	protocol.Copy
	job        protocol.JobID
	lanes      []*topology.Lane
	begin      protocol.Time
	left, rate float64
}

func (f *naiveFlow) next(now protocol.Time) protocol.Time {
	if f.rate == 0 {
		return f.begin
	}
	return now.Add(protocol.Seconds(f.left / f.rate))
}

func (n *naive) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	n.advance(ctx)
	if m, ok := msg.(*protocol.Transfer); ok {
		n.flows = slices.DeleteFunc(n.flows, func(f *naiveFlow) bool { return f.job == m.Job && !slices.Contains(m.Copies, f.Copy) })
		for _, c := range m.Copies {
			if !slices.ContainsFunc(n.flows, func(f *naiveFlow) bool { return f.job == m.Job && f.Copy == c }) {
				route, _ := n.routes.Route(c.From, c.To)
				n.flows = append(n.flows, &naiveFlow{Copy: c, job: m.Job, lanes: route.Lanes, begin: n.now.Add(route.Latency), left: float64(c.Bytes)})
			}
		}
	}
	for n.share() == n.now {
		n.advance(ctx)
	}
	n.alarm.Set(ctx, n.share())
	return nil
}

func (n *naive) advance(ctx actors.Context) {
	n.flows = slices.DeleteFunc(n.flows, func(f *naiveFlow) bool {
		if f.rate > 0 && f.next(n.now) <= ctx.Now() {
			ctx.Send(protocol.Operator, &protocol.Arrived{Job: f.job, Copy: f.Copy})
			return true
		}
		f.left -= float64(f.rate * ctx.Now().Sub(n.now).Seconds())
		return false
	})
	n.now = ctx.Now()
}

// share sets the rates, and returns when a flow next begins or ends.
func (n *naive) share() protocol.Time {
	open := slices.DeleteFunc(slices.Clone(n.flows), func(f *naiveFlow) bool { return f.begin > n.now })
	spare, users := map[*topology.Lane]float64{}, map[*topology.Lane]float64{}
	for _, f := range open {
		for _, lane := range f.lanes {
			spare[lane], users[lane] = lane.Bandwidth, users[lane]+1
		}
	}
	for len(open) > 0 {
		bottleneck := open[0].lanes[0]
		for _, f := range open {
			for _, lane := range f.lanes {
				if spare[lane]/users[lane] < spare[bottleneck]/users[bottleneck] {
					bottleneck = lane
				}
			}
		}
		rate := spare[bottleneck] / users[bottleneck]
		open = slices.DeleteFunc(open, func(f *naiveFlow) bool {
			if !slices.Contains(f.lanes, bottleneck) {
				return false
			}
			f.rate = rate
			for _, lane := range f.lanes {
				spare[lane], users[lane] = spare[lane]-rate, users[lane]-1
			}
			return true
		})
	}
	next := protocol.Never
	for _, f := range n.flows {
		next = min(next, max(n.now, f.next(n.now)))
	}
	return next
}

// A client notes what arrives, and when.
type client struct{ arrivals []string }

func (c *client) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	c.arrivals = append(c.arrivals, fmt.Sprint(ctx.Now(), msg))
	return nil
}

// arrivals plays a run, with a client at the address that its messages come from.
func arrivals(t testing.TB, run actortest.Run, build func(*protocol.NetworkConfig) actors.Actor) []string {
	r, c := new(actors.Registry), new(client)
	actors.Register(r, func(_ actors.Context, config *protocol.NetworkConfig) (actors.Actor, error) {
		return build(config), nil
	})
	actors.Register(r, func(actors.Context, *protocol.SourceConfig) (actors.Actor, error) { return c, nil })
	run.Play(t, r)
	return c.arrivals
}

func buildNetwork(config *protocol.NetworkConfig) actors.Actor { return newNetwork(config) }

// randomRun has transfers within a minute, between sites in two domains. A later one may
// replace an earlier one of its job.
func randomRun(r *rand.Rand, sites, transfers int) (run actortest.Run) {
	link := func(from, to string) protocol.Link {
		return protocol.Link{From: from, To: to, Bandwidth: 1e6 * float64(1+r.IntN(3)), Latency: protocol.Duration(r.IntN(3)) * protocol.Second}
	}
	config := &protocol.NetworkConfig{Topology: protocol.Topology{Links: []protocol.Link{link("d0", "d1")}}}
	for i := range sites {
		config.Topology.Uplinks = append(config.Topology.Uplinks, link(fmt.Sprint(i), fmt.Sprint("d", i%2)))
	}
	run.Spawn(protocol.Operator, &protocol.SourceConfig{})
	run.Spawn(protocol.Network, config)
	for range transfers {
		m := &protocol.Transfer{Job: protocol.JobID(fmt.Sprint(r.IntN(2 * transfers)))}
		for range r.IntN(3) {
			m.Copies = append(m.Copies, protocol.Copy{Bytes: 1_000_001 * r.Int64N(6), From: fmt.Sprint(r.IntN(2)), To: fmt.Sprint(r.IntN(sites))})
		}
		run.Send(protocol.Time(0).Add(protocol.Seconds(float64(r.IntN(6000))/100)), protocol.Network, m)
	}
	return run
}

func TestFilesArriveAsInANaiveNetwork(t *testing.T) {
	arrived := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		most := 80
		if seed%30 == 0 { // so that streams grow long
			most = 600
		}
		run := randomRun(r, 2+r.IntN(4), 1+r.IntN(most))
		got := arrivals(t, run, buildNetwork)
		want := arrivals(t, run, func(config *protocol.NetworkConfig) actors.Actor {
			return &naive{routes: topology.New(config.Topology)}
		})
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the arrivals are\n%q\nand not\n%q", seed, got, want)
		}
		arrived += len(got)
	}
	if arrived == 0 {
		t.Error("no file has arrived")
	}
}

func BenchmarkConcurrentTransfers(b *testing.B) {
	for _, transfers := range []int{500, 5000} {
		run := randomRun(rand.New(rand.NewPCG(1, 0)), 10, transfers)
		b.Run(fmt.Sprint(transfers), func(b *testing.B) {
			for b.Loop() {
				arrivals(b, run, buildNetwork)
			}
		})
	}
}
