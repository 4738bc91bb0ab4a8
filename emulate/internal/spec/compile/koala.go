package compile

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

func koala(s *scenario.Scenario) Member {
	k := &s.Koala
	config := &protocol.KoalaConfig{
		Placement: k.Placement, Resize: k.Resize, FavourWaiting: k.Favour == "waiting", HoldBack: k.HoldBack, Poll: k.Poll,
		Runner: protocol.RunnerSettings{
			Incremental: k.Claiming == "incremental", ClaimAfter: k.ClaimAfter, ClaimTries: k.ClaimTries,
			ShrinkDeadline: k.ShrinkDeadline, Slowdown: k.Slowdown,
		},
		Sites: s.SiteInfos(), NoLatency: s.Control.Latency == 0,
	}
	for _, site := range s.Sites {
		if site.Batch.AdvanceReservations {
			config.Reservable = append(config.Reservable, site.Name)
		}
	}
	if len(s.Files) > 0 {
		config.Files, config.Topology = files(s), topology(s)
	}
	return Member{Address: protocol.Koala, Config: config}
}

func files(s *scenario.Scenario) (all []protocol.File) {
	for _, f := range s.Files {
		all = append(all, protocol.File{Name: f.Name, Bytes: int64(f.Size), Replicas: slices.Clone(f.Replicas)})
	}
	return all
}

func topology(s *scenario.Scenario) (t protocol.Topology) {
	for _, site := range s.Sites {
		t.Uplinks = append(t.Uplinks, protocol.Link{From: site.Name, To: site.Domain, Bandwidth: float64(site.Uplink), Latency: site.Latency})
	}
	for _, l := range s.Links {
		t.Links = append(t.Links, protocol.Link{From: l.From, To: l.To, Bandwidth: float64(l.Bandwidth), Latency: l.Latency})
	}
	return t
}
