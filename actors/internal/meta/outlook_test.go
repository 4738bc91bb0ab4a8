package meta_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/internal/actortest"
	"github.com/gridstage/gridstage/protocol"
)

func TestOutlooksGiveTheScheduleOfInquiries(t *testing.T) {
	const jobs = 300
	registry := builtin.Registry()
	var withOutlooks, without int
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			var run actortest.Run
			config := protocol.MetaConfig{
				Policy: []string{"mct", "least-loaded"}[r.IntN(2)], Sites: run.AddSites(r, 3), Estimates: r.IntN(3) == 0, Resubmit: r.IntN(3) == 0,
			}
			span := []int{60, 300, 1000}[r.IntN(3)]
			for i := range jobs {
				job := protocol.Job{ID: protocol.JobID(fmt.Sprint(i)), To: protocol.Meta, Nodes: 1 + r.IntN(8), Retries: 1}
				job.Submit, job.Runtime, job.Walltime = job.Submit.Add(actortest.Minutes(r, span)), actortest.Minutes(r, 15), actortest.Minutes(r, 40)
				if r.IntN(2) == 0 {
					job.To = protocol.BatchAddress(config.Sites[r.IntN(3)].Name)
				}
				run.Submit(job)
			}
			play := func(config protocol.MetaConfig) actortest.Result {
				run := slices.Clone(run)
				run.Spawn(protocol.Meta, &config)
				return run.Play(t, registry)
			}
			want := play(config)
			config.NoLatency = true
			got := play(config)
			actortest.Compare(t, jobs, got, want)
			withOutlooks, without = withOutlooks+got.Sent["inquiry"], without+want.Sent["inquiry"]
		})
	}
	if 2*withOutlooks > without {
		t.Errorf("outlooks leave %d inquiries of %d", withOutlooks, without)
	}
}

func BenchmarkManyTasksAtOnce(b *testing.B) {
	for _, jobs := range []int{2000, 20_000} {
		r := rand.New(rand.NewPCG(1, 0))
		var run actortest.Run
		config, submit := &protocol.MetaConfig{Policy: "mct"}, new(protocol.Submit)
		for i := range jobs {
			job := protocol.Job{ID: protocol.JobID(fmt.Sprint(i)), Nodes: 1 + r.IntN(16)}
			job.Runtime = protocol.Seconds(600 + 4000*r.Float64())
			submit.Jobs = append(submit.Jobs, job)
		}
		run.Spawn(protocol.Meta, config)
		run.Send(0, protocol.Meta, submit)
		for i := range 10 {
			name := fmt.Sprint("s", i)
			config.Sites = append(config.Sites, protocol.SiteInfo{Name: name, Nodes: 128, Speed: 1})
			run = append(run, protocol.Envelope{
				Time: 1, From: protocol.BatchAddress(name), To: protocol.Meta, Message: &protocol.Forecast{Steps: []protocol.Step{{Free: 128}}},
			})
		}
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			for b.Loop() {
				run.Play(b, builtin.Registry())
			}
		})
	}
}
