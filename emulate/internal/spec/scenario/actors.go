package scenario

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Actor is one of the user's own, whose kind their program has registered.
type Actor struct {
	yamldoc.Place
	Name     string        `yaml:"name"`
	Kind     string        `yaml:"kind"`
	Config   *yamldoc.Node `yaml:"config"`
	Producer bool          `yaml:"producer"`

	// Message is Config, decoded as the message that creates the actor.
	Message protocol.Message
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
		a.Message = s.Registry.NewMessage(a.Kind)
		if a.Config != nil {
			if err := yamldoc.Decode(a.Config, a.Message); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkHolder keeps the holder's name free, but only in a scenario that has holds.
func (s *Scenario) checkHolder() error {
	for _, a := range s.Actors {
		if a.Name == string(protocol.Holder) && s.holds {
			return a.At("name").Errorf("the name %q is taken by the actor that holds jobs for their dependencies; give this one another", a.Name)
		}
	}
	return nil
}
