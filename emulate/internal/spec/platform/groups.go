package platform

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// The most that a node has or a job asks of one. Sums over a whole site then stay
// far from overflow.
const (
	MaxCores              = 1 << 20
	MaxMemory units.Bytes = 1 << 50
)

// Equipment is what a node has. Zero cores or memory means that the platform does
// not say, and sets no limit.
type Equipment struct {
	Cores    int         `yaml:"cores" hint:"cpu cpus ncpus procs"`
	Memory   units.Bytes `yaml:"memory" hint:"mem ram"`
	GPUs     int         `yaml:"gpus"`
	Features []string    `yaml:"features"`
}

func (e *Equipment) checkEquipment(at yamldoc.Place) error {
	switch {
	case at.Has("cores") && (e.Cores < 1 || e.Cores > MaxCores):
		return at.At("cores").Errorf("a node has from 1 to %d cores, not %d", MaxCores, e.Cores)
	case at.Has("memory") && (e.Memory < 1e6 || e.Memory > MaxMemory):
		return at.At("memory").Errorf("memory is that of one node, from 1MB to 1PiB; write it with its unit, such as 128GiB")
	case e.GPUs < 0 || e.GPUs > MaxCores:
		return at.At("gpus").Errorf("a node has from 0 to %d GPUs, not %d", MaxCores, e.GPUs)
	}
	return nil
}

// Group is some nodes of a site that are alike.
type Group struct {
	yamldoc.Place
	Name  string `yaml:"name"`
	Nodes int    `yaml:"nodes"`
	Equipment
	// Weight is what protocol.NodeGroup.Weight describes.
	Weight int `yaml:"weight"`
}

// completeGroups checks the groups, gives them the site's defaults, and counts their nodes.
func (s *Site) completeGroups() error {
	if !s.Has("groups") {
		return nil
	}
	if s.Has("nodes") {
		return s.At("nodes").Errorf("site %q has groups, whose nodes add up to its own; give nodes to one of those: %s",
			s.Name, badinput.List(s.groupNames()))
	}
	for _, key := range []string{"cores", "memory", "gpus", "features"} {
		inherits := func(g Group) bool { return !g.Has(key) }
		if s.Has(key) && len(s.Groups) > 0 && !slices.ContainsFunc(s.Groups, inherits) {
			return s.At(key).Errorf("each group of site %q has its own %s, so the site's would change nothing; give %[2]s to one of those: %s",
				s.Name, key, badinput.List(s.groupNames()))
		}
	}
	names := yamldoc.Names{}
	for i := range s.Groups {
		g := &s.Groups[i]
		if err := cmp.Or(names.Add(g.Place, "group", g.Name), g.checkEquipment(g.Place)); err != nil {
			return err
		}
		if !g.Has("nodes") || g.Nodes < 0 || g.Nodes > units.MaxNodes {
			return g.At("nodes").Errorf("group %q needs its number of nodes, from 0 to %d", g.Name, units.MaxNodes)
		}
		g.Cores, g.Memory = cmp.Or(g.Cores, s.Cores), cmp.Or(g.Memory, s.Memory)
		if !g.Has("gpus") {
			g.GPUs = s.GPUs
		}
		if !g.Has("features") {
			g.Features = s.Features
		}
		s.Nodes += g.Nodes
	}
	return nil
}

func (s *Site) groupNames() (names []string) {
	for _, g := range s.Groups {
		names = append(names, g.Name)
	}
	return names
}

// Detailed reports whether the platform says more of the site's nodes than their number.
func (s *Site) Detailed() bool {
	return s.Cores > 0 || s.Memory > 0 || s.GPUs > 0 || len(s.Features) > 0 || len(s.Groups) > 0 || len(s.Partitions) > 0
}

// Cluster describes the site to its batch system. The site's nodes are numbered from
// first, and only those in computing take jobs.
func (s *Site) Cluster(first int, computing protocol.NodeSet) *protocol.Cluster {
	groups := s.Groups
	if len(groups) == 0 {
		groups = []Group{{Name: s.Name, Nodes: s.Nodes, Equipment: s.Equipment}}
	}
	cluster, nodesOf := new(protocol.Cluster), map[string]protocol.NodeSet{}
	for _, g := range groups {
		nodes := protocol.NodeRange(first, g.Nodes).Intersect(computing)
		first += g.Nodes
		if nodes.Len() == 0 {
			continue
		}
		nodesOf[g.Name] = nodes
		cluster.Groups = append(cluster.Groups, protocol.NodeGroup{
			Name: g.Name, Nodes: nodes, Features: g.Features, Weight: g.Weight,
			Resources: protocol.Resources{Cores: g.Cores, Memory: int64(g.Memory), GPUs: g.GPUs},
		})
	}
	for i := range s.Partitions {
		cluster.Partitions = append(cluster.Partitions, s.Partitions[i].message(nodesOf, computing))
	}
	return cluster
}
