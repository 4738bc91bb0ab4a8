// Package compile turns a checked scenario into a plan: the actors to spawn, and
// the jobs to feed them. It changes no scenario, reads no file and runs nothing.
package compile

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Options say what a scenario is compiled for. The zero value is for a run.
type Options struct {
	// Standing is for a standing grid. Jobs may then come for any grid scheduler, so
	// all of them are in the cast, and batch systems by default plan to a bounded depth.
	Standing bool
}

// A Plan is all that is needed to play a scenario. Any number of sessions may share one.
type Plan struct {
	Registry *actors.Registry
	Seed     uint64
	// MaxSteps bounds the steps of one instant.
	MaxSteps int
	// Latency returns the delay of the messages between two actors. It is nil if none has any.
	Latency func(from, to protocol.Address) protocol.Duration
	// Sites are the emulated sites, as a grid scheduler knows them.
	Sites []protocol.SiteInfo
	// Feeds hold the jobs of each source in the cast.
	Feeds []scenario.Feed
	// Cancels returns the times at which a job of the feeds is cancelled.
	Cancels func(protocol.JobID) []protocol.Time
	// External lists the schedulers in other processes.
	External []scenario.External

	scenario *scenario.Scenario
	options  Options
}

// Scenario returns the plan of a scenario.
func Scenario(s *scenario.Scenario, o Options) *Plan {
	return &Plan{
		Registry: s.Registry, Seed: s.Seed, MaxSteps: s.Control.MaxSteps, Latency: latency(s.Control.Latency),
		Sites: s.SiteInfos(), Feeds: s.Feeds(), Cancels: s.Cancels, External: s.External,
		scenario: s, options: o,
	}
}

// latency delays only the messages between a site and a grid scheduler, since no
// others cross the wide area. The sources and the holder are nowhere on the network.
func latency(delay protocol.Duration) func(from, to protocol.Address) protocol.Duration {
	if delay == 0 {
		return nil
	}
	atSite := func(a protocol.Address) bool { return a.Role() == "site" || a.Role() == "batch" }
	return func(from, to protocol.Address) protocol.Duration {
		if atSite(from) == atSite(to) || from.Role() == "source" || from.Outside() || to.Outside() ||
			from == protocol.Holder || to == protocol.Holder {
			return 0
		}
		return delay
	}
}
