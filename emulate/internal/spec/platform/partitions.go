package platform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Partition has the keys of protocol.Partition, but names its nodes by their groups.
type Partition struct {
	yamldoc.Place
	protocol.Partition
	// Groups are by default all.
	Groups []string `yaml:"groups"`

	// These hide the message's fields: the first from users, the others to take a unit.
	Nodes             struct{}
	DefaultMemory     units.Bytes `yaml:"default_memory"`
	DefaultCoreMemory units.Bytes `yaml:"default_core_memory"`
}

func (s *Site) checkPartitions() error {
	names, groups, defaultName := yamldoc.Names{}, s.groupNames(), ""
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if err := cmp.Or(names.Add(p.Place, "partition", p.Name), p.check(groups)); err != nil {
			return err
		}
		if p.Default && defaultName != "" {
			return p.At("default").Errorf("partition %q is already the default; a site has only one", defaultName)
		}
		if p.Default {
			defaultName = p.Name
		}
	}
	return nil
}

func (p *Partition) check(groups []string) error {
	for i, group := range p.Groups {
		if !slices.Contains(groups, group) {
			return p.At("groups").Items[i].Errorf("%s", badinput.Unknown("group", group, groups))
		}
	}
	switch {
	case strings.Contains(p.Name, ","):
		return p.At("name").Errorf("a partition's name cannot have a comma, with which a job lists several")
	case p.Has("groups") && len(p.Groups) == 0:
		return p.At("groups").Errorf("partition %q has no groups; name some, or leave the key out for all nodes", p.Name)
	case p.MinNodes < 0:
		return p.At("min_nodes").Errorf("min_nodes cannot be negative")
	case p.MaxNodes != 0 && p.MaxNodes < p.MinNodes:
		return p.At("max_nodes").Errorf("max_nodes must be min_nodes or more, or 0 for no limit")
	case p.Priority < 0:
		return p.At("priority").Errorf("a partition's priority cannot be negative")
	case p.DefaultMemory > 0 && p.DefaultCoreMemory > 0:
		return p.At("default_core_memory").Errorf("the partition has both default_memory and default_core_memory; keep one")
	case max(p.DefaultMemory, p.DefaultCoreMemory) > MaxMemory:
		return p.At("").Errorf("a default memory is at most 1PiB")
	}
	return CheckFate(p.At("preempted"), p.Preempted)
}

// noteStrayGroups names the groups that lie in none of a site's partitions, if it has any.
func (s *Site) noteStrayGroups() []string {
	var stray []string
	for _, g := range s.Groups {
		holds := func(p Partition) bool { return p.Groups == nil || slices.Contains(p.Groups, g.Name) }
		if g.Nodes > 0 && !slices.ContainsFunc(s.Partitions, holds) {
			stray = append(stray, g.Name)
		}
	}
	if stray == nil || len(s.Partitions) == 0 {
		return nil
	}
	users := "only a job that names no partition"
	if slices.ContainsFunc(s.Partitions, func(p Partition) bool { return p.Default }) {
		users = "no job"
	}
	note := s.At("groups").Errorf("%s can use the nodes of %s, which are in no partition; add them to platform.sites.%s.partitions.NAME.groups",
		users, badinput.List(stray), s.Name)
	return []string{note.Error()}
}

// CheckFate returns bad input at n unless fate is empty or can befall a preempted job.
func CheckFate(n *yamldoc.Node, fate protocol.Fate) error {
	known := []string{string(protocol.FateRequeue), string(protocol.FateCancel), string(protocol.FateSpare)}
	if fate != "" && !slices.Contains(known, string(fate)) {
		return n.Errorf("%s", badinput.Unknown("fate of a preempted job", string(fate), known))
	}
	return nil
}

// message returns the partition on a site that has these nodes in each group, and in all.
func (p *Partition) message(nodesOf map[string]protocol.NodeSet, all protocol.NodeSet) protocol.Partition {
	m := p.Partition
	m.DefaultMemory, m.DefaultCoreMemory = int64(p.DefaultMemory), int64(p.DefaultCoreMemory)
	if p.Groups == nil {
		m.Nodes = all
	}
	for _, group := range p.Groups {
		m.Nodes = m.Nodes.Union(nodesOf[group])
	}
	return m
}
