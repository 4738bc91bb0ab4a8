package meta

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

func drawSeconds(t *rapid.T, least, most int, label string) protocol.Duration {
	return protocol.Duration(rapid.IntRange(least, most).Draw(t, label)) * protocol.Second
}

// drawForecast may be empty, begin before now, and leave nodes down for good.
func drawForecast(t *rapid.T, now protocol.Time, nodes int) *protocol.Forecast {
	forecast, at := new(protocol.Forecast), max(0, now.Add(-drawSeconds(t, 0, 3, "age")))
	for _, free := range slices.Compact(rapid.SliceOfN(rapid.IntRange(0, nodes), 0, 6).Draw(t, "free")) {
		forecast.Steps = append(forecast.Steps, protocol.Step{At: at, Free: free})
		at = at.Add(drawSeconds(t, 1, 20, "step"))
	}
	return forecast
}

func drawTask(t *rapid.T) *protocol.Job {
	task := &protocol.Job{Nodes: rapid.IntRange(1, 10).Draw(t, "nodes")}
	task.Runtime, task.Walltime = drawSeconds(t, 0, 30, "runtime"), drawSeconds(t, 0, 30, "walltime")
	task.Flop = rapid.SampledFrom([]float64{0, 7, 60}).Draw(t, "flop")
	if rapid.IntRange(0, 5).Draw(t, "request") == 0 { // which takes the general way on a plain site too
		task.Request = new(protocol.Request)
	}
	return task
}

// Two metaschedulers hear and choose the same, but one has no plain sites.
func TestPlainSitesOfferWhatTheirCompletionIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quick, general := new(meta), new(meta)
		estimates := rapid.Bool().Draw(t, "estimates")
		for rank := range rapid.IntRange(1, 4).Draw(t, "sites") {
			info := protocol.SiteInfo{
				Name: fmt.Sprint(rank), Nodes: rapid.IntRange(1, 16).Draw(t, "size"), Speed: float64(rapid.IntRange(1, 2).Draw(t, "speed")),
			}
			quick.sites = append(quick.sites, &site{SiteInfo: info, rank: rank, estimates: estimates})
			general.sites = append(general.sites, &site{SiteInfo: info, rank: rank, estimates: estimates})
		}
		var now protocol.Time
		forecast := func(t *rapid.T, rank int) {
			f := drawForecast(t, now, quick.sites[rank].Nodes)
			quick.sites[rank].noteForecast(now, f)
			general.sites[rank].noteForecast(now, f)
			general.sites[rank].plain = false
			if quick.sites[rank].plain != (len(f.Steps) > 0) {
				t.Fatalf("after the forecast %v, plain is %t", f.Steps, quick.sites[rank].plain)
			}
		}
		for rank := range quick.sites {
			forecast(t, rank)
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait":     func(t *rapid.T) { now = now.Add(drawSeconds(t, 1, 10, "wait")) },
			"forecast": func(t *rapid.T) { forecast(t, rapid.IntRange(0, len(quick.sites)-1).Draw(t, "site")) },
			"dispatch": func(t *rapid.T) {
				for range rapid.IntRange(1, 5).Draw(t, "tasks") {
					dispatchToBoth(t, now, quick, general)
				}
			},
		})
	})
}

func dispatchToBoth(t *rapid.T, now protocol.Time, quick, general *meta) {
	task := drawTask(t)
	quick.offer(now, task)
	general.offer(now, task)
	if !slices.Equal(quick.view.Offers, general.view.Offers) {
		t.Fatalf("at %v the offers are %v, and not %v", now, quick.view.Offers, general.view.Offers)
	}
	if len(quick.view.Offers) == 0 {
		return
	}
	chosen := rapid.SampledFrom(quick.view.Offers).Draw(t, "chosen")
	if rapid.Bool().Draw(t, "load") && quick.load(chosen) != general.load(chosen) {
		t.Fatalf("at %v the load of site %s is %v, and not %v", now, chosen.Site, quick.load(chosen), general.load(chosen))
	}
	quick.sites[chosen.Rank].reserve(task, chosen.Completion)
	general.sites[chosen.Rank].reserve(task, chosen.Completion)
}
