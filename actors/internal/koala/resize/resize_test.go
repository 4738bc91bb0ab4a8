package resize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/policy"
)

// A naiveRank ranks a job that had some size and has since moved some nodes.
type naiveRank func(size, moved, direction int) int

var policies = []struct {
	name  string
	turns Turns
	naive naiveRank
}{
	{"equipartition", equipartition, func(size, moved, direction int) int { return direction*size + moved }},
	{"equal-shares", equalShares, func(_, moved, _ int) int { return moved }},
	{"fill", fill, func(_, _, _ int) int { return 0 }},
}

// move looks at every job for every node.
func (rankOf naiveRank) move(v *policy.ResizeView, direction int) []int {
	moved := make([]int, len(v.Jobs))
	for range v.Nodes {
		next, lowest := -1, 0
		for i, j := range v.Jobs {
			size := j.Size + direction*(moved[i]+1)
			rank := rankOf(j.Size, moved[i], direction)
			if size >= j.Min && size <= j.Max && (next < 0 || rank < lowest || rank == lowest && direction < 0) {
				next, lowest = i, rank
			}
		}
		if next >= 0 {
			moved[next]++
		}
	}
	return moved
}

func randomView(r *rand.Rand, jobs, size, nodes int) *policy.ResizeView {
	v := &policy.ResizeView{Nodes: nodes}
	for range jobs {
		least := 1 + r.IntN(size)
		now := least + r.IntN(size)
		v.Jobs = append(v.Jobs, policy.ResizeJob{Min: least, Size: now, Max: now + r.IntN(size)})
	}
	return v
}

func TestPlansAreThoseOfMovingNodeByNode(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := randomView(r, r.IntN(9), 1+r.IntN(12), r.IntN(1+r.IntN(60)))
		for _, p := range policies {
			if got, want := p.turns.Grow(v).By, p.naive.move(v, 1); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s grows %+v by %v, want %v", seed, p.name, v, got, want)
			}
			if got, want := p.turns.Shrink(v).By, p.naive.move(v, -1); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s shrinks %+v by %v, want %v", seed, p.name, v, got, want)
			}
		}
	}
}

func TestADealGoesOnLikeANewPlan(t *testing.T) {
	for seed := range uint64(1000) {
		for _, p := range policies {
			r := rand.New(rand.NewPCG(seed, 0))
			v := randomView(r, 1+r.IntN(8), 1+r.IntN(20), r.IntN(60))
			by := make([]int, len(v.Jobs))
			note := func(job, nodes int) { by[job] += nodes }
			deal := p.turns.NewDeal(v)
			deal.Move(v.Nodes, note)
			for _, job := range r.Perm(len(v.Jobs)) {
				kept := r.IntN(by[job] + 1)
				returned := by[job] - kept
				by[job], v.Jobs[job].Max, v.Nodes = 0, v.Jobs[job].Size, v.Nodes-kept
				deal.Leave(job)
				deal.Move(returned, note)
				if want := p.naive.move(v, 1); !slices.Equal(by, want) {
					t.Fatalf("seed %d: %s has dealt %v of %+v, want %v", seed, p.name, by, v, want)
				}
			}
		}
	}
}

func BenchmarkGrow(b *testing.B) {
	for _, nodes := range []int{10, 10_000, 100_000_000} {
		v := randomView(rand.New(rand.NewPCG(1, 0)), 1000, 1+nodes/100, nodes)
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			for b.Loop() {
				Turns(equipartition).Grow(v)
			}
		})
	}
}
