// Package scenario turns what a user wrote into what a grid needs: the actors to
// spawn, and the jobs to feed them. It finds every fault that it can before any
// process starts. It does not run anything.
package scenario

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Version is the newest format of scenario that we read.
const Version = 1

// File holds the keys of a scenario file.
type File struct {
	yamldoc.Place
	Version  int           `yaml:"version"`
	Seed     uint64        `yaml:"seed"`
	Speed    units.Pace    `yaml:"speed"`
	Platform *yamldoc.Node `yaml:"platform"`
	// Pick keeps only that many sites of the platform, drawn by the seed.
	Pick      int           `yaml:"pick"`
	Control   Control       `yaml:"control"`
	Batch     Batch         `yaml:"batch"`
	Meta      Meta          `yaml:"meta"`
	Koala     Koala         `yaml:"koala"`
	Files     []DataFile    `yaml:"files"`
	Classify  *yamldoc.Node `yaml:"classify"`
	External  []External    `yaml:"external"`
	Workloads []Workload    `yaml:"workloads"`
	Jobs      []Job         `yaml:"jobs"`
	Events    []Event       `yaml:"events"`
	Actors    []Actor       `yaml:"actors"`
}

// Control holds the settings of the clock.
type Control struct {
	yamldoc.Place
	// Latency delays the messages between a site and a grid scheduler.
	Latency protocol.Duration `yaml:"latency"`
	// MaxSteps fails a run in which one instant does not settle.
	MaxSteps int `yaml:"max_steps"`
}

// Scenario is a File that has been checked.
type Scenario struct {
	File
	// Name is that of the built-in scenario, or of the file without its ending.
	Name     string
	Registry *actors.Registry
	// Sites are those in use, in the platform's order.
	Sites []*Site
	Links []platform.Link
	// Study is nil unless the scenario classifies sites.
	Study *Study
	// Notes say what was skipped, approximated or ignored in the user's files.
	Notes []string

	root         *yamldoc.Node
	sitesByName  map[string]*Site
	fastest      units.Speed
	destinations map[protocol.Address]bool
	cancels      map[protocol.JobID][]protocol.Time
}

// check decodes a document whose platform is written out, and checks all that
// needs no other file.
func check(name string, root *yamldoc.Node, registry *actors.Registry) (*Scenario, error) {
	s := &Scenario{Name: name, Registry: registry, root: root, destinations: map[protocol.Address]bool{}, File: File{
		Version: Version,
		Seed:    1,
		Control: Control{MaxSteps: 100_000},
		Batch:   defaultBatch,
		Koala:   defaultKoala,
		Meta:    Meta{Policy: "mct"},
	}}
	if err := checkVersion(root); err != nil {
		return nil, err
	}
	if err := yamldoc.Decode(root, &s.File); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		s.checkControl, s.checkSites, s.checkMeta, s.checkKoala, s.checkActors, s.checkJobs, s.checkWorkloads,
		s.checkEvents, s.checkClassify, s.checkExternal,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func checkVersion(root *yamldoc.Node) error {
	return yamldoc.CheckVersion(root, "scenarios", Version)
}

func (s *Scenario) checkControl() error {
	if s.Control.MaxSteps < 1 {
		return s.Control.At("max_steps").Errorf("max_steps must be positive")
	}
	return nil
}

// Pace returns the scenario's clock speed, which by default is the highest.
func (s *Scenario) Pace() float64 { return cmp.Or(float64(s.Speed), math.Inf(1)) }

// oneOf returns bad input at n unless name is among the known ones.
func oneOf(n *yamldoc.Node, what, name string, known ...string) error {
	if !slices.Contains(known, name) {
		return n.Errorf("%s", badinput.Unknown(what, name, known))
	}
	return nil
}
