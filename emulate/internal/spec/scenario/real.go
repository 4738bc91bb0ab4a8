package scenario

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// RealJob holds the keys of a job that runs a command.
type RealJob struct {
	Command []string `yaml:"command"`
	Env     []string `yaml:"env"`
	Outputs []string `yaml:"outputs"`
}

// isReal reports whether the job has a command, and so needs no runtime.
func (j *Job) isReal() bool { return j.Command != nil || j.Has("command") }

// resolveReal completes a job that has a command.
func (s *Scenario) resolveReal(j *Job, job *protocol.Job) error {
	switch {
	case !s.destinations[protocol.Workers]:
		return j.At("command").Errorf("a command needs real workers; give this job to gridstage submit, on a grid that is up")
	case len(j.Command) == 0:
		return j.At("command").Errorf("the command is empty; give a list such as [echo, hello]")
	case j.Has("flop"):
		return j.At("flop").Errorf("the job has both a command and flop; keep one")
	}
	if j.To == "" && job.To != protocol.Koala {
		job.To = protocol.Meta
	}
	job.Command = &protocol.Command{Args: j.Command, Env: j.Env, Inputs: j.Inputs, Outputs: j.Outputs}
	return nil
}

// Stand makes s the scenario of a standing grid. Its cast then holds every grid
// scheduler, since jobs may come for any, and Resolve takes jobs with a command
// and knows the real sites that are named here.
func (s *Scenario) Stand(realSites ...string) {
	for _, a := range []protocol.Address{protocol.Meta, protocol.Koala, protocol.Workers} {
		s.destinations[a] = true
	}
	for _, name := range realSites {
		s.sitesByName[name] = s.realSite(name)
	}
}

// realSpeed is nominal: a command is planned by its time, not by its flop.
const realSpeed = 1e9

func (s *Scenario) realSite(name string) *Site {
	site := &Site{Site: platform.Site{Name: name, Speed: realSpeed}, Batch: s.Batch}
	site.Batch.FrontendNodes = 0
	return site
}

// RealCast returns the actors of a real site, which has no nodes yet.
func (s *Scenario) RealCast(name string) []Member {
	batch := s.realSite(name).batchConfig()
	batch.Elastic = true
	return []Member{
		{Address: protocol.SiteAddress(name), Config: &protocol.RealSiteConfig{Name: name}},
		{Address: protocol.BatchAddress(name), Config: batch},
	}
}

// RealInfo returns a real site as a grid scheduler knows it.
func RealInfo(name string, nodes int) protocol.SiteInfo {
	return protocol.SiteInfo{Name: name, Nodes: nodes, Speed: realSpeed, Real: true}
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
