package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// RealJob holds the keys of a job that runs a command.
type RealJob struct {
	Command []string `yaml:"command"`
	Env     []string `yaml:"env"`
	Outputs []string `yaml:"outputs"`
	// InputFrom is like After, and lays the outputs of those jobs in this one's folder.
	InputFrom []string `yaml:"input_from"`
	MPI       bool     `yaml:"mpi"`
	Image     string   `yaml:"image"`
}

// isReal reports whether the job has a command, and so needs no runtime.
func (j *Job) isReal() bool {
	return j.Command != nil || slices.ContainsFunc([]string{"command", "input_from", "mpi", "image"}, j.Has)
}

// noteCommandKeys names the first of the scenario's jobs, which have no command, that
// has a key of a command.
func (s *Scenario) noteCommandKeys() {
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if key := j.firstOf([]string{"env", "outputs"}); key != "" {
			s.note(j.At(key), "%s is ignored in a job that has no command", key)
			return
		}
	}
}

// resolveReal completes a job that has a command.
func (s *Scenario) resolveReal(j *Job, job *protocol.Job) error {
	switch {
	case !s.standing:
		return j.At("command").Errorf("a command needs real workers; give this job to gridstage submit, on a grid that is up")
	case len(j.Command) == 0:
		return j.At("command").Errorf("the command is empty; give a list such as [echo, hello]")
	case j.Has("flop"):
		return j.At("flop").Errorf("the job has both a command and flop; keep one")
	}
	if j.To == "" && job.To != protocol.Koala {
		job.To = protocol.Meta
	}
	job.Command = &protocol.Command{Args: j.Command, Env: j.Env, Inputs: j.Inputs, Outputs: j.Outputs, MPI: j.MPI, Image: j.Image}
	return nil
}

// A Resolver checks the jobs that users submit to a standing grid. Unlike a
// scenario's own jobs, those may have a command, and may name a real site.
type Resolver struct {
	grid Scenario
	real []*Site
}

// NewResolver returns the resolver of a standing grid that has these real sites.
func NewResolver(s *Scenario, realSites []string) *Resolver {
	grid := *s
	grid.standing, grid.sitesByName, grid.destinations = true, maps.Clone(s.sitesByName), map[protocol.Address]bool{}
	r := &Resolver{grid: grid}
	for _, name := range realSites {
		site := s.RealSite(name)
		r.grid.sitesByName[name], r.real = site, append(r.real, site)
	}
	return r
}

// Resolve checks a job, and returns it as a message has it, but without an ID or
// the jobs that it waits for. A command's `to` may list real sites, with commas.
func (r *Resolver) Resolve(j *Job) (protocol.Job, error) {
	if key := j.firstOf([]string{"delay", "not_before", "array", "throttle"}); key != "" {
		return protocol.Job{}, j.At(key).Errorf("a job in a submitted file cannot have %s, which is for the jobs that a scenario lists", key)
	}
	r.grid.offered = r.grid.Sites
	if j.isReal() {
		r.grid.offered = r.real
	}
	if !j.isReal() || !strings.Contains(j.To, ",") {
		return r.grid.resolve(j)
	}
	sites := strings.Split(strings.ReplaceAll(j.To, " ", ""), ",")
	for _, name := range sites {
		if _, err := r.grid.site(j.At("to"), name); err != nil {
			return protocol.Job{}, err
		}
	}
	j.To = toMeta
	job, err := r.grid.resolve(j)
	if err == nil {
		job.Command.Sites = sites
	}
	return job, err
}

// RealSpeed is that of every real site. It is nominal: a command is planned by its
// time, not by its flop.
const RealSpeed = 1e9

// RealSite returns a real site as it is before any worker has joined.
func (s *Scenario) RealSite(name string) *Site {
	site := &Site{Site: platform.Site{Name: name, Speed: RealSpeed}, Batch: s.Batch}
	site.Batch.FrontendNodes = 0
	return site
}

// CheckRealSite returns bad input unless a real site may have this name. Source
// says where the name was given.
func (s *Scenario) CheckRealSite(source, name string) error {
	n := yamldoc.From(source, name)
	taken := slices.Contains([]string{toMeta, toKoala}, name) ||
		slices.ContainsFunc(s.Sites, func(site *Site) bool { return site.Name == name }) ||
		slices.ContainsFunc(s.Actors, func(a Actor) bool { return a.Name == name })
	var err error
	if taken {
		err = n.Errorf("the name %q is taken by the scenario; give the real site another", name)
	}
	return cmp.Or(platform.CheckName(n, "site", name), err)
}
