package scenario

import (
	"cmp"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
	"github.com/gridstage/gridstage/protocol"
)

// Generate is a recipe for a workload. See workload.Generator.
type Generate struct {
	yamldoc.Place
	Jobs  int               `yaml:"jobs"`
	Every protocol.Duration `yaml:"every"`
	Mix   []Template        `yaml:"mix"`
}

// Template is a job with the ways in which it varies. See workload.Template.
type Template struct {
	Job
	Share    float64 `yaml:"share"`
	MaxNodes int     `yaml:"max_nodes"`
	Spread   float64 `yaml:"spread"`
}

func (s *Scenario) checkGenerate(w *Workload) error {
	g := w.Generate
	if g.Jobs < 1 || len(g.Mix) == 0 {
		return g.At("jobs").Errorf("generate needs a positive number of jobs, and a mix such as [{runtime: 1h}]")
	}
	span := float64(g.Jobs) * g.Every.Seconds()
	if span > units.MaxDuration.Seconds() {
		return g.At("every").Errorf("%d jobs, one every %s, would take more than 1000 years", g.Jobs, units.Human(g.Every))
	}
	if err := w.checkLoad(span); err != nil {
		return err
	}
	w.generator = &workload.Generator{Jobs: min(g.Jobs, cmp.Or(w.Limit, g.Jobs)), Every: g.Every, Sites: s.SiteInfos()}
	for _, t := range g.Mix {
		template, err := s.resolveTemplate(t, w)
		if err != nil {
			return err
		}
		w.generator.Mix = append(w.generator.Mix, template)
	}
	return s.checkBacklog(w)
}

// resolveTemplate checks one kind of job in a workload's mix.
func (s *Scenario) resolveTemplate(t Template, w *Workload) (none workload.Template, _ error) {
	if err := t.check(); err != nil {
		return none, err
	}
	local := cmp.Or(t.To, w.To) == toLocal
	if local {
		t.To = s.Sites[0].Name // until the generator draws one
	} else if t.To == "" {
		if _, err := s.destination(w.At("to"), w.To); err != nil {
			return none, err
		}
		t.To = w.To
	}
	job, err := s.resolve(&t.Job)
	if err != nil {
		return none, err
	}
	sites := s.sitesFor(&job)
	if local {
		sites = s.Sites
	}
	shareNodes(sites, &job)
	if err := checkPartitions(t.At("partition"), t.Partition, sites); err != nil {
		return none, err
	}
	if s.leastTime(&job).Seconds()*t.Spread > units.MaxDuration.Seconds() {
		return none, t.At("spread").Errorf("with this spread the longest jobs would take more than 1000 years")
	}
	return workload.Template{Job: job, Share: cmp.Or(t.Share, 1), MaxNodes: t.MaxNodes, Spread: t.Spread, Local: local}, nil
}

// checkBacklog refuses a generator whose jobs arrive so much faster than the grid
// can end them that too many would be held at once. The estimate favours the grid:
// no node ever idles, and every job is the shortest and narrowest of its kind.
func (s *Scenario) checkBacklog(w *Workload) error {
	g := w.generator
	var shares, nodeSeconds, nodes float64
	for i := range g.Mix {
		t := &g.Mix[i]
		shares += t.Share
		nodeSeconds += t.Share * s.leastNodeSeconds(&t.Job)
	}
	for _, site := range s.Sites {
		nodes += float64(site.Computing().Len())
	}
	span := float64(g.Jobs) * g.Every.Seconds() / cmp.Or(w.Load, 1)
	backlog := float64(g.Jobs)
	if span > 0 {
		backlog -= nodes * span / (nodeSeconds / shares)
	}
	if backlog <= float64(s.Control.MaxJobs) {
		return nil
	}
	return w.Generate.At("jobs").Errorf("about %.0f of these jobs would be queued at once, and a run holds at most %d; "+
		"generate fewer, space them out with every, or raise control.max_jobs", backlog, s.Control.MaxJobs)
}

// leastNodeSeconds returns a lower bound of the time for which a job holds nodes,
// summed over those nodes. A shared node counts by the part of its cores.
func (s *Scenario) leastNodeSeconds(job *protocol.Job) float64 {
	part := 1.0
	if !job.Needs.Whole() {
		part = float64(job.Needs.On(1).Cores) / float64(s.mostCores())
	}
	return part * float64(job.Nodes) * s.leastTime(job).Seconds()
}

// mostCores returns the capacity of the largest node that jobs can share.
func (s *Scenario) mostCores() int {
	most := 1
	for _, site := range s.Sites {
		if site.Cluster == nil {
			continue
		}
		for i := range site.Cluster.Groups {
			most = max(most, site.Cluster.Groups[i].Capacity().Cores)
		}
	}
	return most
}

func (t *Template) check() error {
	const maxSpread = 1e6
	switch {
	case t.Has("id") || t.Has("submit"):
		return t.At("id").Errorf("a generated job gets its id and submit time from the generator; leave them out")
	case t.Has("share") && t.Share <= 0:
		return t.At("share").Errorf("share must be positive")
	case t.Has("spread") && (t.Spread < 1 || t.Spread > maxSpread):
		return t.At("spread").Errorf("spread is the factor between the longest job and the shortest, from 1 to %.0f", maxSpread)
	case t.Has("max_nodes") && (t.Has("components") || t.Has("malleable")):
		return t.At("max_nodes").Errorf("max_nodes varies the width of a plain job; to vary a malleable one, give malleable to the workload")
	case t.Has("max_nodes") && t.Has("tasks"):
		return t.At("max_nodes").Errorf("max_nodes varies the width of a job that asks per node; leave out one of max_nodes and tasks")
	case t.Has("max_nodes") && (t.MaxNodes < max(t.Nodes, 1) || t.MaxNodes > units.MaxNodes):
		return t.At("max_nodes").Errorf("max_nodes must be from nodes to %d", units.MaxNodes)
	}
	return t.refuseHold("a generated job")
}
