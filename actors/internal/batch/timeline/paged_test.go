package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// ticks is the naive profile: the free nodes at each tick. The last lasts for ever.
type ticks []int

func (free ticks) give(from, to protocol.Time, nodes int) {
	for at := from; at < to && int(at) < len(free); at++ {
		free[at] += nodes
	}
}

func (free ticks) earliest(now protocol.Time, nodes int, d protocol.Duration) protocol.Time {
	start := now
	for at := now; at < start.Add(max(d, 1)); at++ {
		if int(at) == len(free) {
			return protocol.Never
		}
		if free[at] < nodes {
			start = at + 1
		}
	}
	return start
}

func (free ticks) profile(now protocol.Time) (p Profile) {
	for at := now; int(at) < len(free); at++ {
		if at == now || free[at] != free[at-1] {
			p = append(p, protocol.Step{At: at, Free: free[at]})
		}
	}
	return p
}

type reservation struct {
	nodes  int
	length protocol.Duration
	start  protocol.Time
}

func (r reservation) end() protocol.Time { return r.start.Add(r.length) }

// The queue grows to many pages and drains again, while reservations are given up and
// the others move.
func TestPagedAgainstCountingEveryTick(t *testing.T) {
	const rounds, arrivals, longest = 60, 60, 20
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		size, now, mostPages := 2+r.IntN(40), protocol.Time(0), 0
		naive := ticks(slices.Repeat([]int{size}, rounds*arrivals*longest/3))
		shortest := int(seed)
		var fast Paged
		fast.Reset(New(0, size))
		var queue []reservation
		check := func(got, want protocol.Time) {
			if got != want {
				t.Fatalf("seed %d: at %d a job is to start at %d, want %d", seed, now, got, want)
			}
		}
		for round := range rounds {
			for i := 0; i < arrivals && round < rounds/3; i++ {
				job := reservation{nodes: 1 + r.IntN(1+r.IntN(size+1)), length: protocol.Duration(shortest + r.IntN(longest-shortest))}
				job.start = naive.earliest(now, job.nodes, job.length)
				if job.length > 0 && fast.Fits(job.nodes, job.length) != (job.start == now) {
					t.Fatalf("seed %d: at %d Fits is wrong about %+v", seed, now, job)
				}
				check(fast.Earliest(job.nodes, job.length), job.start)
				check(fast.Reserve(job.nodes, job.length), job.start)
				naive.give(job.start, job.end(), -job.nodes)
				if job.length > 0 {
					queue = append(queue, job)
				}
			}
			shortest = max(shortest-r.IntN(8)/7, 0)
			now += protocol.Time(r.IntN(4 * longest))
			fast.Advance(now)
			queue = slices.DeleteFunc(queue, func(job reservation) bool {
				if r.IntN(25) > 0 {
					return job.start < now
				}
				fast.Give(job.start, job.end(), job.nodes)
				naive.give(job.start, job.end(), job.nodes)
				return true
			})
			for i := range queue {
				job := &queue[i]
				naive.give(job.start, job.end(), job.nodes)
				job.start = fast.Move(job.nodes, job.length, job.start)
				check(job.start, naive.earliest(now, job.nodes, job.length))
				naive.give(job.start, job.end(), -job.nodes)
			}
			if !slices.Equal(fast.Profile(), naive.profile(now)) {
				t.Fatalf("seed %d: the profile is %v, want %v", seed, fast.Profile(), naive.profile(now))
			}
			mostPages = max(mostPages, len(fast.pages))
		}
		if mostPages == 0 {
			t.Errorf("seed %d makes no pages", seed)
		}
	}
}
