package compile

import (
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

func siteConfig(site *scenario.Site) *protocol.SiteConfig {
	return &protocol.SiteConfig{
		Name: site.Name, Speed: float64(site.Speed), Bandwidth: float64(site.Bandwidth), Failures: site.Failures, Numerics: site.Numerics,
	}
}

func (p *Plan) batchConfig(site *scenario.Site) *protocol.BatchConfig {
	config := &protocol.BatchConfig{
		Site:    site.Name,
		Nodes:   site.Computing(),
		Speed:   float64(site.Speed),
		Policy:  site.Batch.Policy,
		Depth:   p.depth(site),
		Origin:  p.scenario.Origin(),
		Usage:   p.scenario.PastUsage(site),
		ByNodes: site.Batch.Reserve == "nodes",

		LocalFirst: site.Batch.LocalFirst,
		Collection: site.Batch.Resizing == "collection",
		SubmitCost: site.Batch.SubmitCost,

		Cluster:    site.Cluster,
		Accounting: site.Batch.AccountingMessage(),
		Order:      string(site.Batch.Order),
		Admit:      string(site.Batch.Admit),
		Place:      string(site.Batch.Placement),
		Preempt:    string(site.Batch.Preempt),
	}
	if site.Batch.Order == scenario.MultifactorOrder {
		config.Multifactor = new(site.Batch.Multifactor)
	}
	if site.Batch.Policy == scenario.SlurmPolicy {
		config.Slurm = new(site.Batch.Slurm)
	}
	return config
}

// standingDepth keeps a standing grid quick to answer, however many jobs it is given.
const standingDepth = 500

func (p *Plan) depth(site *scenario.Site) int {
	switch {
	case site.Batch.Depth != nil:
		return *site.Batch.Depth
	case p.options.Standing:
		return standingDepth
	}
	return 0
}

// RealCast returns the actors of a real site, which has no nodes yet. Usage is what
// its users have consumed in earlier epochs.
func (p *Plan) RealCast(name string, usage ...protocol.PastUsage) []Member {
	batch := p.batchConfig(p.scenario.RealSite(name))
	batch.Elastic, batch.Usage = true, usage
	return []Member{
		{Address: protocol.SiteAddress(name), Config: &protocol.RealSiteConfig{Name: name}},
		{Address: protocol.BatchAddress(name), Config: batch},
	}
}

// FirstRealNode returns the lowest number that no node of an emulated site has.
func (p *Plan) FirstRealNode() int {
	last := p.scenario.Sites[len(p.scenario.Sites)-1]
	return last.FirstNode + last.Nodes
}

// RealInfo returns a real site as a grid scheduler knows it.
func RealInfo(name string, nodes int) protocol.SiteInfo {
	return protocol.SiteInfo{Name: name, Nodes: nodes, Speed: scenario.RealSpeed, Real: true}
}
