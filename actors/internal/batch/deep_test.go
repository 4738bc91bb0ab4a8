package batch_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// playDeepQueue brings bursts of jobs, cancels some, and returns the schedule.
func playDeepQueue(t *testing.T, config *protocol.BatchConfig, seed uint64) []string {
	t.Helper()
	s, r := newSite(t, config), rand.New(rand.NewPCG(seed, 0))
	for burst := range protocol.Time(3) {
		jobs, at := drawJobs(r, fmt.Sprint(int(burst), "-"), 200, 12), burst*protocol.Time(protocol.Day)
		for i := range jobs {
			if r.IntN(10) < int(seed)*4 { // without early ends, a plan lasts
				jobs[i].Walltime = jobs[i].Runtime
			}
		}
		s.SendAt(at, s.Self(), &protocol.Submit{Jobs: jobs})
		for range 20 {
			s.SendAt(at.Add(protocol.Duration(r.IntN(24))*protocol.Hour), s.Self(), &protocol.Cancel{Job: jobs[r.IntN(len(jobs))].ID})
		}
	}
	s.playAll()
	return s.schedule
}

// A policy whose queue a part may reorder has no index of it, and looks at every job.
func TestDeepQueuesAgainstLookingAtEveryJob(t *testing.T) {
	for _, name := range []string{"easy", "easy-by-nodes", "easy-shared", "conservative"} {
		for seed := range uint64(3) {
			config := sites(16)[name]
			plain := *config
			plain.Order = "unchanged"
			got, want := playDeepQueue(t, config, seed), playDeepQueue(t, &plain, seed)
			for i := range want {
				if i == len(got) || got[i] != want[i] {
					t.Fatalf("%s, seed %d: start %d is not %s", name, seed, i, want[i])
				}
			}
		}
	}
}

// BenchmarkDeepQueue gives a site all its jobs at once. The time for each job shows how
// the cost grows with the queue.
func BenchmarkDeepQueue(b *testing.B) {
	for _, c := range []struct {
		site string
		jobs int
	}{
		{"fcfs", 10_000}, {"easy", 10_000}, {"easy-by-nodes", 2000}, {"easy-shared", 2000}, {"easy-ordered", 10_000}, {"slurm-shared", 1000},
		{"conservative", 2000}, {"conservative-depth", 10_000}, {"conservative-by-nodes", 500}, {"conservative-shared", 300},
	} {
		for _, jobs := range []int{c.jobs / 10, c.jobs} {
			b.Run(fmt.Sprint(c.site, "/", jobs), func(b *testing.B) {
				page := drawJobs(rand.New(rand.NewPCG(1, 1)), "", jobs, 64)
				for b.Loop() {
					s := newSite(b, sites(128)[c.site])
					s.send(&protocol.Submit{Jobs: page})
					s.playAll()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*jobs), "ns/job")
			})
		}
	}
}
