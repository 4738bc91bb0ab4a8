package workload

import (
	"iter"
	"math"
	"math/rand/v2"
	"sort"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/protocol"
)

// Generator makes a workload of Poisson arrivals. It uses no logarithm or
// exponential, whose last bits differ between machines.
type Generator struct {
	Jobs int
	// Every is the mean time between two arrivals.
	Every protocol.Duration
	Mix   []Template
	// Sites are those that the local jobs go to.
	Sites []protocol.SiteInfo
}

// Template is one kind of job in a generated workload.
type Template struct {
	Job protocol.Job
	// Share is the weight of this kind in the mix.
	Share float64
	// MaxNodes lets the width vary from that of Job up to it.
	MaxNodes int
	// Spread lets the work and the walltime vary by a factor from 1 up to it.
	Spread float64
	// Local sends the job to a site that is drawn by its size, and that it fits.
	Local bool
}

// All yields the jobs in order of arrival, named by their number from 1.
func (g *Generator) All(r *rand.Rand) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		kinds := newLottery(len(g.Mix), func(i int) float64 { return g.Mix[i].Share })
		sites := newLottery(len(g.Sites), func(i int) float64 { return float64(g.Sites[i].Nodes) })
		var now protocol.Time
		for i := range g.Jobs {
			now = now.Add(scale(g.Every, seed.Exponential(r)))
			t := &g.Mix[kinds.draw(r)]
			job := t.Job
			job.Submit = now
			if t.MaxNodes > job.Nodes {
				job.Nodes = min(t.MaxNodes, int(float64(job.Nodes)*logUniform(r, float64(t.MaxNodes+1)/float64(job.Nodes))))
			}
			factor := logUniform(r, t.Spread)
			job.Runtime, job.Walltime, job.Flop = scale(job.Runtime, factor), scale(job.Walltime, factor), job.Flop*factor
			if t.Local {
				site := g.Sites[sites.draw(r)]
				job.To, job.Nodes = protocol.BatchAddress(site.Name), min(job.Nodes, site.Nodes)
			}
			if !yield(Entry{Name: strconv.Itoa(i + 1), Job: job}, nil) {
				return
			}
		}
	}
}

func scale(d protocol.Duration, factor float64) protocol.Duration {
	return protocol.Seconds(d.Seconds() * factor)
}

// A lottery holds the running sums of weights.
type lottery []float64

func newLottery(n int, weight func(int) float64) lottery {
	sums, sum := make(lottery, n), 0.0
	for i := range sums {
		sum += weight(i)
		sums[i] = sum
	}
	return sums
}

func (l lottery) draw(r *rand.Rand) int {
	ticket := r.Float64() * l[len(l)-1]
	return min(len(l)-1, sort.Search(len(l), func(i int) bool { return l[i] > ticket }))
}

// logUniform draws from [1, limit) with a density proportional to 1/x: a
// uniform octave, and within it by rejection.
func logUniform(r *rand.Rand, limit float64) float64 {
	if limit <= 1 {
		return 1
	}
	_, octaves := math.Frexp(limit)
	for width := min(limit, 2) - 1; ; {
		mantissa := 1 + float64(r.Float64()*width)
		x := math.Ldexp(mantissa, r.IntN(octaves))
		if x < limit && r.Float64()*mantissa < 1 {
			return x
		}
	}
}
