package koala_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/internal/actortest"
	"github.com/gridstage/gridstage/actors/internal/koala"
	"github.com/gridstage/gridstage/protocol"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomRequest(r *rand.Rand, sites []protocol.SiteInfo, malleable float64) *protocol.Request {
	request, least := &protocol.Request{Priority: oneOf(r, 0, 0, 0, 1)}, 0
	for range oneOf(r, 1, 1, 2, 3) {
		c := protocol.Component{Nodes: oneOf(r, 1, 2, 4, 4)}
		if r.IntN(8) == 0 {
			c.Site = oneOf(r, sites...).Name
		}
		request.Components, least = append(request.Components, c), least+c.Nodes
	}
	if r.Float64() < malleable {
		request.Malleable = &protocol.Malleable{
			Min: least, Max: least + oneOf(r, 1, 5, 20), PowersOfTwo: r.IntN(2) == 0, InStep: r.IntN(2) == 0,
			ResizeCost: oneOf(r, 0, protocol.Minute),
		}
		if r.IntN(5) == 0 {
			request.Malleable.Wants = []protocol.Want{{After: protocol.Minute, Nodes: least}, {After: 2 * protocol.Minute, Nodes: least + 4}}
		}
	}
	return request
}

// randomRun has jobs for KOALA that are rare or pile up, beside the sites' own.
func randomRun(r *rand.Rand, jobs int) (run actortest.Run) {
	config := &protocol.KoalaConfig{
		Placement: oneOf(r, "worst-fit", "cluster-min"), Resize: oneOf(r, "equipartition", "equal-shares", "fill"),
		FavourWaiting: r.IntN(2) == 0, HoldBack: r.IntN(2) == 0, Sites: run.AddSites(r, 2+r.IntN(2)), NoLatency: true,
		Runner: protocol.RunnerSettings{Incremental: r.IntN(2) == 0, ClaimTries: 1, Slowdown: 1, ShrinkDeadline: protocol.Hour},
	}
	run.Spawn(protocol.Koala, config)
	span, forKoala, malleable := oneOf(r, 30, 300, 2000), oneOf(r, 0.02, 0.3, 0.9), oneOf(r, 0, 0.3, 0.8)
	for i := range jobs {
		job := protocol.Job{ID: protocol.JobID(fmt.Sprint(i)), To: protocol.BatchAddress(oneOf(r, config.Sites...).Name), Nodes: 1 + r.IntN(4)}
		job.Submit, job.Runtime = job.Submit.Add(actortest.Minutes(r, span)), actortest.Minutes(r, 15)
		if r.Float64() < forKoala {
			job.To, job.Request = protocol.Koala, randomRequest(r, config.Sites, malleable)
		}
		run.Submit(job)
		if r.IntN(30) == 0 {
			run.Send(job.Submit.Add(actortest.Minutes(r, 10)), job.To, &protocol.Cancel{Job: job.ID})
		}
	}
	return run
}

func TestShortcutsChangeNoSchedule(t *testing.T) {
	const jobs = 200
	quick, naive := builtin.Registry(), builtin.Registry()
	koala.RegisterNaive(naive)
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			run := randomRun(rand.New(rand.NewPCG(seed, 0)), jobs)
			actortest.Compare(t, jobs, run.Play(t, quick), run.Play(t, naive))
		})
	}
}

func TestReportsLapseWhileKoalaHasNoJobs(t *testing.T) {
	var run actortest.Run
	sites := run.AddSites(rand.New(rand.NewPCG(1, 0)), 1)
	run.Spawn(protocol.Koala, &protocol.KoalaConfig{Placement: "worst-fit", Resize: "fill", Sites: sites, NoLatency: true})
	for i := range 500 {
		job := protocol.Job{ID: protocol.JobID(fmt.Sprint(i)), To: protocol.BatchAddress(sites[0].Name), Nodes: 1}
		job.Submit, job.Runtime = job.Submit.Add(protocol.Duration(i)*protocol.Hour), protocol.Minute
		run.Submit(job)
	}
	sent := run.Play(t, builtin.Registry()).Sent
	if sent["availability"] != 0 || sent["quiet-availability"] != 64 {
		t.Errorf("the messages of 1,000 changes are %v, want 64 quiet reports and no other", sent)
	}
}

func BenchmarkJobsAtOnce(b *testing.B) {
	for _, bench := range []struct {
		name        string
		jobs, nodes int
		malleable   *protocol.Malleable
	}{
		{"queued", 2000, 32, nil},
		{"queued", 20_000, 32, nil},
		{"malleable", 1800, 3600, &protocol.Malleable{Min: 1, Max: 8}},
		{"powers of two", 1800, 3600, &protocol.Malleable{Min: 1, Max: 8, PowersOfTwo: true}},
	} {
		r := rand.New(rand.NewPCG(1, 0))
		var run actortest.Run
		run.Spawn(protocol.BatchAddress("a"), &protocol.BatchConfig{Site: "a", Nodes: protocol.NodeRange(0, bench.nodes), Policy: "fcfs"})
		run.Spawn(protocol.Koala, &protocol.KoalaConfig{
			Placement: "worst-fit", Resize: "equipartition", Sites: []protocol.SiteInfo{{Name: "a", Nodes: bench.nodes}}, NoLatency: true,
		})
		for i := range bench.jobs {
			job := protocol.Job{ID: protocol.JobID(fmt.Sprint(i)), To: protocol.Koala, Nodes: 1 + r.IntN(16)}
			job.Runtime, job.Request = protocol.Seconds(600+4000*r.Float64()), &protocol.Request{Malleable: bench.malleable}
			run.Submit(job)
		}
		b.Run(fmt.Sprint(bench.jobs, " ", bench.name), func(b *testing.B) {
			for b.Loop() {
				run.Play(b, builtin.Registry())
			}
		})
	}
}
