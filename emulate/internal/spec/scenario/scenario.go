// Package scenario holds the keys that a user may write, and checks them. It finds
// every fault that it can before any process starts. Package load reads the files,
// and package compile turns a checked scenario into actors.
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
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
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
	// Accounts are files that sacctmgr wrote. Package load writes them out under Batch.
	Accounts []string `yaml:"accounts"`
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
	Failures  []Failures    `yaml:"failures"`
	Actors    []Actor       `yaml:"actors"`
}

// Control holds the settings of the clock.
type Control struct {
	yamldoc.Place
	// Latency delays the messages between a site and a grid scheduler.
	Latency protocol.Duration `yaml:"latency"`
	// MaxSteps fails a run in which one instant does not settle.
	MaxSteps int `yaml:"max_steps"`
	// MaxJobs fails a run in which more jobs are queued or running at once.
	MaxJobs int `yaml:"max_jobs"`
}

// Scenario is a File that has been checked. Nothing changes it afterwards, so any
// number of runs may share it.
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
	// Troubles and Conf are for the stand-in for Slurm.
	Troubles []PlannedTrouble
	Conf     Conf

	root *yamldoc.Node
	// standing is set only in the private copy of a Resolver, and offered is what that
	// suggests for a site that the job at hand has misspelt.
	standing     bool
	offered      []*Site
	sitesByName  map[string]*Site
	fileNames    yamldoc.Names
	fastest      units.Speed
	destinations map[protocol.Address]bool
	jobs         jobIndex
	holds        bool
	metaInputs   bool
	fromLogs     logFacts
	cancels      map[protocol.JobID][]protocol.Time
}

// A Document is a scenario before it is checked. Its platform is written out.
type Document struct {
	Name string
	Root *yamldoc.Node
	// Notes say what was approximated or ignored on the way to Root.
	Notes []string
	Conf  Conf
	// ScanLog is nil for a scenario whose jobs are in a trace, and not in its logs.
	ScanLog LogScanner
}

// A LogScanner reads the file of a workload through.
type LogScanner func(*Workload, workload.Options) (*workload.Log, error)

// Check decodes a document, fills in its defaults, and checks it.
func Check(doc Document, registry *actors.Registry) (*Scenario, error) {
	s := &Scenario{Name: doc.Name, Registry: registry, Notes: slices.Clone(doc.Notes), Conf: doc.Conf, root: doc.Root}
	s.destinations = map[protocol.Address]bool{}
	s.File = File{
		Version: Version,
		Seed:    1,
		Control: Control{MaxSteps: 100_000, MaxJobs: 10_000_000},
		Batch:   defaultBatch,
		Koala:   defaultKoala,
		Meta:    Meta{Policy: "mct"},
	}
	if err := CheckVersion(doc.Root); err != nil {
		return nil, err
	}
	if doc.ScanLog == nil {
		if err := s.restoreLogFacts(); err != nil {
			return nil, err
		}
	}
	if err := yamldoc.Decode(s.root, &s.File); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		s.checkControl, s.checkSites, s.checkMeta, s.checkKoala, s.checkActors, s.checkJobs, s.checkWorkloads,
		s.checkFit, s.checkEvents, s.checkFailures, s.checkClassify, s.checkExternal,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if doc.ScanLog != nil {
		if err := s.checkLogs(doc.ScanLog); err != nil {
			return nil, err
		}
	}
	if err := s.checkHolder(); err != nil {
		return nil, err
	}
	s.noteUnlimitedKoala()
	s.addWorkflowFiles()
	return s, nil
}

// CheckVersion refuses a document that is too new for this release.
func CheckVersion(root *yamldoc.Node) error {
	return yamldoc.CheckVersion(root, "scenarios", Version)
}

func (s *Scenario) checkControl() error {
	if s.Control.MaxSteps < 1 {
		return s.Control.At("max_steps").Errorf("max_steps must be positive")
	}
	if s.Control.MaxJobs < 1 {
		return s.Control.At("max_jobs").Errorf("max_jobs must be positive")
	}
	return nil
}

// Root returns the document that was checked.
func (s *Scenario) Root() *yamldoc.Node { return s.root }

// SubmitsTo reports whether any of the scenario's jobs may go to a scheduler.
func (s *Scenario) SubmitsTo(scheduler protocol.Address) bool { return s.destinations[scheduler] }

// HoldsJobs reports whether any job may have to wait before it is queued.
func (s *Scenario) HoldsJobs() bool { return s.holds || s.fromLogs.Holds }

// MetaMovesInputs reports whether a job may come to the metascheduler with inputs.
func (s *Scenario) MetaMovesInputs() bool { return s.metaInputs && s.SubmitsTo(protocol.Meta) }

// Pace returns the scenario's clock speed, which by default is the highest.
func (s *Scenario) Pace() float64 { return cmp.Or(float64(s.Speed), math.Inf(1)) }

// note adds a note about a place in the user's files.
func (s *Scenario) note(at *yamldoc.Node, format string, args ...any) {
	s.Notes = append(s.Notes, at.Errorf(format, args...).Error())
}

// oneOf returns bad input at n unless name is among the known ones.
func oneOf(n *yamldoc.Node, what, name string, known ...string) error {
	if !slices.Contains(known, name) {
		return n.Errorf("%s", badinput.Unknown(what, name, known))
	}
	return nil
}
