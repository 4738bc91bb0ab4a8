package compile

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// A Member is an actor that no other actor spawns.
type Member struct {
	Address protocol.Address
	Config  protocol.Message
	// Producer says that the actor may bring new jobs until it stops. A run ends when
	// all producers have stopped and all jobs have ended.
	Producer bool
}

// Cast returns the actors that exist from the start. An actor may keep the lists in
// its configuration, so each call builds them anew.
func (p *Plan) Cast() []Member {
	s := p.scenario
	var cast []Member
	for _, site := range s.Sites {
		cast = append(cast,
			Member{Address: protocol.SiteAddress(site.Name), Config: siteConfig(site)},
			Member{Address: protocol.BatchAddress(site.Name), Config: p.batchConfig(site)})
	}
	if p.needs(protocol.Meta) {
		cast = append(cast, Member{Address: protocol.Meta, Config: p.metaConfig()})
	}
	if p.needs(protocol.Koala) {
		cast = append(cast, koala(s))
	}
	if len(s.Files) > 0 && (p.needs(protocol.Koala) || s.MetaMovesInputs()) {
		cast = append(cast, Member{Address: protocol.Network, Config: &protocol.NetworkConfig{Topology: topology(s)}})
	}
	if s.HoldsJobs() {
		cast = append(cast, Member{Address: protocol.Holder, Config: &protocol.HolderConfig{}})
	}
	if s.Study != nil {
		cast = append(cast, classifier(s))
	}
	for _, feed := range p.Feeds {
		cast = append(cast, Member{Address: protocol.SourceAddress(feed.Name), Config: &protocol.SourceConfig{}, Producer: true})
	}
	for _, a := range s.Actors {
		cast = append(cast, Member{Address: protocol.Address(a.Name), Config: a.Message, Producer: a.Producer})
	}
	return cast
}

// Home returns the site or the port with which an actor has most to do, or "".
func (p *Plan) Home(a protocol.Address) protocol.Address {
	switch a.Role() {
	case "batch":
		return protocol.SiteAddress(a.Name())
	case "source":
		i := slices.IndexFunc(p.Feeds, func(feed scenario.Feed) bool { return feed.Name == a.Name() })
		if i >= 0 && p.Feeds[i].To.Role() == "batch" {
			return p.Home(p.Feeds[i].To)
		}
		return protocol.Loader
	}
	return ""
}

func (p *Plan) metaConfig() *protocol.MetaConfig {
	s := p.scenario
	config := &protocol.MetaConfig{Policy: s.MetaPolicy(), Sites: s.SiteInfos(), Resubmit: s.Meta.Resubmit, Estimates: s.Meta.Estimates}
	config.NoLatency = s.Control.Latency == 0 && !p.options.Standing
	if len(s.Files) > 0 && (p.options.Standing || s.MetaMovesInputs()) {
		config.Files, config.Topology = files(s), new(topology(s))
	}
	return config
}

// needs reports whether jobs may come for a grid scheduler.
func (p *Plan) needs(scheduler protocol.Address) bool {
	return p.options.Standing || p.scenario.SubmitsTo(scheduler)
}
