package results

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
	"github.com/gridstage/gridstage/protocol"
)

// A platform is the sites of a run, and what the settings of their schedulers say of them.
type platform struct {
	sites []Site
	// clusters holds, by site, those whose nodes differ or can be shared.
	clusters map[string]*protocol.Cluster
	// policies holds the distinct names of each kind of policy, such as "batch".
	policies map[string][]string
	// origin is time zero in Unix seconds, or zero if it has no date.
	origin int64
}

func newPlatform(sites []Site) *platform {
	return &platform{sites: sites, clusters: map[string]*protocol.Cluster{}, policies: map[string][]string{}}
}

var (
	batchKind = (*protocol.BatchConfig)(nil).Kind()
	metaKind  = (*protocol.MetaConfig)(nil).Kind()
	koalaKind = (*protocol.KoalaConfig)(nil).Kind()
)

// observe takes a message that may hold the settings of a scheduler.
func (p *platform) observe(e *protocol.Envelope) error {
	switch e.Kind {
	case batchKind:
		return handle(e, p.addBatch)
	case metaKind:
		return handle(e, func(_ protocol.Time, m *protocol.MetaConfig) error {
			p.addPolicy("meta", m.Policy)
			return nil
		})
	case koalaKind:
		return handle(e, func(_ protocol.Time, m *protocol.KoalaConfig) error {
			p.addPolicy("placement", m.Placement)
			p.addPolicy("resize", m.Resize)
			return nil
		})
	}
	return nil
}

func (p *platform) addBatch(_ protocol.Time, m *protocol.BatchConfig) error {
	if m.Cluster != nil {
		p.clusters[m.Site] = m.Cluster
	}
	if p.origin == 0 {
		p.origin = m.Origin
	}
	p.addPolicy("batch", m.Policy)
	p.addPolicy("order", m.Order)
	p.addPolicy("admit", m.Admit)
	p.addPolicy("place", m.Place)
	p.addPolicy("preempt", m.Preempt)
	return nil
}

func (p *platform) addPolicy(kind, name string) {
	if name != "" && !slices.Contains(p.policies[kind], name) {
		p.policies[kind] = append(p.policies[kind], name)
	}
}

// policiesFor returns the policies that had a say over jobs of the given kinds.
func (p *platform) policiesFor(kinds jobKinds) map[string]string {
	named := map[string]string{}
	for kind, names := range p.policies {
		unused := kind == "meta" && !kinds.meta || kind == "placement" && !kinds.koala || kind == "resize" && !kinds.malleable
		if !unused {
			named[kind] = strings.Join(names, ", ")
		}
	}
	return named
}

// groups returns a site's groups of nodes. There are none if its nodes are all
// alike and never shared.
func (p *platform) groups(site string) []protocol.NodeGroup {
	if cluster := p.clusters[site]; cluster != nil {
		return cluster.Groups
	}
	return nil
}

// holding returns what a span holds.
func (p *platform) holding(span *protocol.Span) Usage {
	return UsageOf(span.Nodes, span.Share, p.groups(span.Site))
}

// capacity returns what all the sites have.
func (p *platform) capacity() Usage {
	var all Usage
	for _, site := range p.sites {
		all.Add(UsageOf(site.Nodes, nil, p.groups(site.Name)), 1)
	}
	return all
}

func (p *platform) hasPartitions() bool {
	for _, cluster := range p.clusters {
		if len(cluster.Partitions) > 0 {
			return true
		}
	}
	return false
}

// writeSites describes the sites that the run began with, so that a reader of the
// folder also knows the nodes that no job used.
func (p *platform) writeSites(dir string) error {
	w, err := csvout.Create(filepath.Join(dir, SitesFile), "site", "domain", "nodes", "node_ids", "speed", "policy")
	for i := 0; i < len(p.sites) && err == nil; i++ {
		site := &p.sites[i]
		w.Text(site.Name)
		w.Text(site.Domain)
		w.Int(site.Nodes.Len())
		w.Text(site.Nodes.String())
		w.Float(site.Speed)
		w.Text(site.Policy)
		err = w.EndRow()
	}
	return errors.Join(err, w.Close())
}

// writeNodeGroups has a row for every node, so that a reader needs no other file
// to look one up.
func (p *platform) writeNodeGroups(dir string) error {
	w, err := csvout.Create(filepath.Join(dir, NodeGroupsFile), "site", "group", "node_ids", "cores", "memory", "gpus")
	if err != nil {
		return err
	}
	// A writer keeps its first error, so that of the last row tells of all.
	for _, site := range p.sites {
		groups := p.groups(site.Name)
		if groups == nil {
			groups = []protocol.NodeGroup{{Nodes: site.Nodes}}
		}
		for _, group := range groups {
			w.Text(site.Name)
			w.Text(group.Name)
			w.Text(group.Nodes.String())
			addStated(w, int64(group.Cores))
			addStated(w, group.Memory)
			if group.Resources == (protocol.Resources{}) {
				w.Blank(1)
			} else {
				w.Int(group.GPUs)
			}
			err = w.EndRow()
		}
	}
	return errors.Join(err, w.Close())
}

// addStated adds an amount, or an empty cell for the zero that stands for none.
func addStated(w *csvout.Writer, amount int64) {
	if amount == 0 {
		w.Blank(1)
		return
	}
	w.Int(int(amount))
}
