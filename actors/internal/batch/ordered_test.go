package batch_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

const orderedNodes = 12

// drawOrderedSite returns a site that orders its queue, with any mix of the built-in parts.
func drawOrderedSite(r *rand.Rand) *protocol.BatchConfig {
	pick := func(names ...string) string { return names[r.IntN(len(names))] }
	all := protocol.NodeRange(0, orderedNodes)
	config := &protocol.BatchConfig{
		Site: "a", Nodes: all, Policy: pick("easy", "easy", "easy", "fcfs"), ByNodes: r.IntN(4) == 0, Depth: r.IntN(2) * r.IntN(40),
		Order: pick("", "shortest-first"), Place: pick("", "", "best-fit"), Preempt: pick("", "", "", "priority", "partition", "qos"),
		Accounting: &protocol.Accounting{QOS: []protocol.QOS{{Name: "low"}, {Name: "high", Priority: 1, Preempts: []string{"low"}}}},
	}
	if r.IntN(2) == 0 {
		config.Cluster = &protocol.Cluster{
			Groups:     []protocol.NodeGroup{{Nodes: all, Resources: protocol.Resources{Cores: 16}}},
			Partitions: []protocol.Partition{{Name: "all", Nodes: all}, {Name: "some", Nodes: all.Lowest(8), Tier: r.IntN(2)}},
		}
	}
	for _, limit := range []protocol.Limit{
		{Per: protocol.PerUser, Jobs: 1 + r.IntN(3)},
		{Per: protocol.PerUser, Nodes: 8},
		{Terms: protocol.Terms{QOS: "high"}, Nodes: 9, Resources: protocol.Resources{Cores: 64}},
	} {
		if r.IntN(4) == 0 {
			config.Accounting.Limits = append(config.Accounting.Limits, limit)
		}
	}
	if config.Preempt == "" && config.Accounting.Limits == nil {
		config.Order = "shortest-first"
	}
	return config
}

// drawRankedJobs returns jobs of several users and priorities for such a site.
func drawRankedJobs(r *rand.Rand, config *protocol.BatchConfig, n int) []protocol.Job {
	jobs := drawJobs(r, "", n, 8)
	for i := range jobs {
		job := &jobs[i]
		job.Walltime = (job.Walltime/protocol.Hour + 1) * protocol.Hour / 2 // so that many are equal
		job.Priority = r.IntN(2) * r.IntN(3)
		job.Terms = &protocol.Terms{User: fmt.Sprint("u", r.IntN(4)), QOS: []string{"low", "high"}[r.IntN(2)]}
		if config.Cluster != nil {
			job.Terms.Partition = config.Cluster.Partitions[r.IntN(2)].Name
		}
	}
	return jobs
}

// playOrdered brings a flood, and then a trickle of jobs and cancellations while a node
// fails and returns. A second flood finds the queue nearly or quite drained.
func playOrdered(t failer, config *protocol.BatchConfig, seed uint64) *site {
	s, r := newSite(t, config), rand.New(rand.NewPCG(seed, 1))
	sometime := func() protocol.Time { return protocol.Time(protocol.Duration(1+r.IntN(2000)) * protocol.Minute) }
	const flood, trickle = 270, 60
	jobs := drawRankedJobs(r, config, 2*flood+trickle)
	s.SendAt(0, s.Self(), &protocol.Submit{Jobs: jobs[:flood]})
	s.SendAt(2*sometime(), s.Self(), &protocol.Submit{Jobs: jobs[flood : 2*flood]})
	for i := 2 * flood; i < len(jobs); i++ {
		s.SendAt(sometime(), s.Self(), &protocol.Submit{Jobs: jobs[i : i+1]})
		s.SendAt(sometime(), s.Self(), &protocol.Cancel{Job: jobs[r.IntN(len(jobs))].ID})
	}
	failure, node := sometime(), protocol.NodeRange(r.IntN(orderedNodes), 1)
	s.SendAt(failure, s.Self(), &protocol.NodesChanged{Down: node})
	s.SendAt(failure.Add(5*protocol.Hour), s.Self(), &protocol.NodesChanged{Up: node})
	s.playAll()
	return s
}

func TestKeepingADeepQueueSortedAgainstSortingItEachTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		config := drawOrderedSite(rand.New(rand.NewPCG(seed, 0)))
		naive := *config
		naive.Order = map[string]string{"": "unchanged", "shortest-first": "shortest-first-disguised"}[config.Order]
		got, want := playOrdered(t, config, seed), playOrdered(t, &naive, seed)
		mustBeSame(t, "start", got.schedule, want.schedule)
		if config.Accounting.Limits == nil {
			mustBeSame(t, "wait", got.waits, want.waits)
		}
	})
}

func mustBeSame[T any](t *rapid.T, what string, got, want []T) {
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s %d is %+v, want %+v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("there are %d of %s, want %d", len(got), what, len(want))
	}
}

// One user may run one job at a time, so each end frees all the others from the limit, and
// the next start brings them back to it.
func TestADeepQueueHearsOfALimitOnce(t *testing.T) {
	const jobs, shallow = 1000, 128
	config := sites(16)["easy"]
	config.Accounting = &protocol.Accounting{Limits: []protocol.Limit{{Per: protocol.PerUser, Jobs: 1}}}
	s := newSite(t, config)
	s.send(&protocol.Submit{Jobs: drawJobs(rand.New(rand.NewPCG(1, 1)), "", jobs, 8)})
	s.playAll()
	told := map[protocol.JobID]int{}
	for _, w := range s.waits {
		if w.Reason.Cause != protocol.OverJobs {
			t.Fatalf("job %s waits because %v, want the limit", w.Job, w.Reason)
		}
		told[w.Job]++
	}
	for i := 1; i < jobs-shallow; i++ {
		if n := told[protocol.JobID(fmt.Sprint(i))]; n != 1 {
			t.Fatalf("job %d was told %d times, want once", i, n)
		}
	}
}
