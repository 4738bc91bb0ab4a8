package scenario

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Member is an actor that exists from the start.
type Member struct {
	Address protocol.Address
	Config  protocol.Message
	// Producer says that it may bring new jobs until it stops. A run ends when
	// all producers have stopped and all jobs have ended.
	Producer bool
}

// Cast returns the actors that the scenario starts with.
func (s *Scenario) Cast() []Member {
	var cast []Member
	for _, site := range s.Sites {
		cast = append(cast,
			Member{Address: protocol.SiteAddress(site.Name), Config: s.siteConfig(site)},
			Member{Address: protocol.BatchAddress(site.Name), Config: site.batchConfig()})
	}
	if s.destinations[protocol.Meta] {
		cast = append(cast, Member{Address: protocol.Meta, Config: &protocol.MetaConfig{Policy: s.Meta.Policy, Sites: s.SiteInfos()}})
	}
	cast = slices.Concat(cast, s.koalaCast(), s.classifyCast())
	for _, feed := range s.Feeds() {
		cast = append(cast, Member{Address: protocol.SourceAddress(feed.Name), Config: &protocol.SourceConfig{}, Producer: true})
	}
	for _, a := range s.Actors {
		cast = append(cast, Member{Address: protocol.Address(a.Name), Config: a.config, Producer: a.Producer})
	}
	return cast
}

// Latency returns the delay of the messages between two actors, or nil if none
// has any. Only those between a site and a grid scheduler cross the wide area.
func (s *Scenario) Latency() func(from, to protocol.Address) protocol.Duration {
	if s.Control.Latency == 0 {
		return nil
	}
	atSite := func(a protocol.Address) bool { return a.Role() == "site" || a.Role() == "batch" }
	return func(from, to protocol.Address) protocol.Duration {
		if atSite(from) == atSite(to) || from.Role() == "source" || from.Outside() || to.Outside() {
			return 0
		}
		return s.Control.Latency
	}
}

// Actor is one of the user's own, whose kind their program has registered.
type Actor struct {
	yamldoc.Place
	Name     string        `yaml:"name"`
	Kind     string        `yaml:"kind"`
	Config   *yamldoc.Node `yaml:"config"`
	Producer bool          `yaml:"producer"`

	config protocol.Message
}

func (s *Scenario) checkActors() error {
	taken := []string{"site", "batch", "source", toMeta, toKoala, toLocal,
		string(protocol.Clock), string(protocol.World), string(protocol.Network), string(protocol.Classifier)}
	for i := range s.Actors {
		a := &s.Actors[i]
		if err := platform.CheckName(a.At("name"), "actor", a.Name); err != nil {
			return err
		}
		if slices.Contains(taken, a.Name) || s.sitesByName[a.Name] != nil {
			return a.At("name").Errorf("the name %q is taken; give the actor another", a.Name)
		}
		taken = append(taken, a.Name)
		if err := oneOf(a.At("kind"), "kind of actor", a.Kind, s.Registry.Kinds()...); err != nil {
			return err
		}
		if a.config = s.Registry.NewMessage(a.Kind); a.Config != nil {
			if err := yamldoc.Decode(a.Config, a.config); err != nil {
				return err
			}
		}
	}
	return nil
}
