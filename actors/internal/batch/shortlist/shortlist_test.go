package shortlist

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A room is what EASY leaves: free nodes, of which only the spare ones may be kept for long.
type room struct {
	free, spare int
	shadow      protocol.Duration
}

func (r *room) fits(job *policy.BatchJob) bool {
	return job.Nodes <= r.free && (job.Estimate <= r.shadow || job.Nodes <= r.spare)
}

func (r *room) take(job *policy.BatchJob) {
	r.free -= job.Nodes
	if job.Estimate > r.shadow {
		r.spare -= job.Nodes
	}
}

// The queue grows deep and drains again several times.
func TestAgainstLookingAtEachJob(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		index := ByWidth()
		var queue []*policy.BatchJob
		for round := range 1500 {
			for i := r.IntN(16); i > 0 && round%500 < 100; i-- {
				queue = append(queue, &policy.BatchJob{Nodes: 1 + r.IntN(12), Estimate: protocol.Duration(1 + r.IntN(100))})
			}
			if len(queue) > 0 {
				i := r.IntN(len(queue)) * r.IntN(2)
				index.Drop(queue[i])
				queue = slices.Delete(queue, i, i+1)
			}
			if round%250 == 90 {
				kept := r.IntN(len(queue) + 1)
				index.Cancel(queue[kept:])
				queue = queue[:kept]
			}
			fast := room{free: r.IntN(30), spare: r.IntN(4), shadow: protocol.Duration(r.IntN(60))}
			naive := fast
			var got, want []*policy.BatchJob
			for job := range index.Fitting(queue, fast.fits) {
				fast.take(job)
				got = append(got, job)
			}
			queue = slices.DeleteFunc(queue, func(job *policy.BatchJob) bool {
				if !naive.fits(job) {
					return false
				}
				naive.take(job)
				want = append(want, job)
				return true
			})
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, round %d: it starts %v, want %v", seed, round, got, want)
			}
		}
	}
}

func TestFewJobsAreLookedAt(t *testing.T) {
	const jobs, kinds = 4096, 4
	var queue []*policy.BatchJob
	for i := range jobs {
		queue = append(queue, &policy.BatchJob{Nodes: 1 + i%kinds, Estimate: protocol.Duration(jobs - i)})
	}
	index, looks := ByWidth(), 0
	for range often {
		for range index.Fitting(queue, func(*policy.BatchJob) bool { return false }) {
			t.Fatal("it yields a job that does not fit")
		}
	}
	found := slices.Collect(index.Fitting(queue, func(job *policy.BatchJob) bool {
		looks++
		return job.Estimate == 1
	}))
	if !slices.Equal(found, queue[jobs-1:]) || looks > 20 {
		t.Errorf("it finds %d jobs in %d looks, want the last in at most 20", len(found), looks)
	}
}
