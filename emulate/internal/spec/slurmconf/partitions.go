package slurmconf

import (
	"cmp"
	"slices"
	"strings"
)

type partition struct {
	name     string
	settings record
}

func (c *config) readPartitions() {
	for _, line := range c.partitionLines {
		c.checkKeys(line[1:], partitionKeys)
	}
	sets := c.readNodeSets()
	defined := map[string]setting{}
	for _, line := range withDefaults(c.partitionLines) {
		p := &partition{name: line[0].text, settings: line}
		if other, ok := defined[p.name]; ok {
			c.fail(line[0], "partition %s is already defined at %s:%d", p.name, other.file, other.line)
		} else if p.name == "" {
			c.fail(line[0], "PartitionName names no partition")
		}
		defined[p.name] = line[0]

		members := c.members(line.get("Nodes"), sets)
		if !slices.ContainsFunc(members, func(n *node) bool { return !n.absent }) {
			c.note(line[0], "partition %s has no node that takes jobs, and is left out", p.name)
			continue
		}
		for _, n := range members {
			if !slices.Contains(n.partitions, p) {
				n.partitions = append(n.partitions, p)
			}
		}
		c.partitions = append(c.partitions, p)
	}
}

// readNodeSets returns the nodes of each set, by its name.
func (c *config) readNodeSets() map[string][]*node {
	sets := map[string][]*node{}
	defined := map[string]setting{}
	for _, line := range c.setLines {
		c.checkKeys(line[1:], nodeSetKeys)
		if other, ok := defined[line[0].text]; ok {
			c.fail(line[0], "the set %s is already defined at %s:%d", other.text, other.file, other.line)
		}
		defined[line[0].text] = line[0]
		members := c.members(line.get("Nodes"), nil)
		if feature := line.get("Feature"); feature.given() {
			for _, n := range c.nodes {
				if slices.Contains(strings.Split(n.features, ","), feature.text) {
					members = append(members, n)
				}
			}
		}
		sets[line[0].text] = members
	}
	return sets
}

// members returns the nodes of a list of hosts and sets.
func (c *config) members(list setting, sets map[string][]*node) []*node {
	switch {
	case list.is("ALL"):
		return c.nodes
	case list.is(unset...):
		return nil
	}
	var members []*node
	for _, name := range c.hosts(list) {
		set, ok := sets[name]
		if !ok {
			set = c.nodesNamed(list, []string{name})
		}
		members = append(members, set...)
	}
	return members
}

func (c *config) describePartition(p *partition, groups []*group) mapping {
	line := p.settings
	m := newMapping(line[0])
	m.set("name", line[0], p.name)
	var names []string
	for _, g := range groups {
		if slices.Contains(g.first.partitions, p) {
			names = append(names, g.name)
		}
	}
	m.set("groups", line.get("Nodes"), names)
	m.setNonzero("default", line.get("Default"), p == c.defaultPartition())
	c.describeBounds(m, line)
	c.describeSharing(m, line)
	c.describeRank(m, line)
	return m
}

// defaultPartition returns the last partition that claims to be the default.
func (c *config) defaultPartition() *partition {
	for _, p := range slices.Backward(c.partitions) {
		if c.yes(p.settings.get("Default")) {
			return p
		}
	}
	return nil
}

// describeBounds says which jobs a partition takes.
func (c *config) describeBounds(m mapping, line record) {
	for _, key := range [][2]string{{"max_time", "MaxTime"}, {"default_time", "DefaultTime"}} {
		m.setNonzero(key[0], line.get(key[1]), c.duration(line.get(key[1])))
	}
	for _, key := range [][2]string{{"min_nodes", "MinNodes"}, {"max_nodes", "MaxNodes"}} {
		m.setNonzero(key[0], line.get(key[1]), c.count(line.get(key[1])))
	}
	for _, key := range [][2]string{{"allow_qos", "AllowQos"}, {"allow_accounts", "AllowAccounts"}} {
		if allowed := line.get(key[1]); !allowed.is("ALL") {
			allowed.text = strings.ToLower(allowed.text)
			m.setNonzero(key[0], allowed, allowed.items())
		}
	}
}

// describeSharing says how a partition's jobs share nodes.
func (c *config) describeSharing(m mapping, line record) {
	sharing := line.get("OverSubscribe", "Shared")
	mode, jobs, _ := strings.Cut(strings.ToUpper(sharing.text), ":")
	switch mode {
	case "", "NO", "EXCLUSIVE":
	case "YES", "FORCE":
		if jobs != "1" {
			c.notModelled(sharing, "OverSubscribe="+mode)
		}
	default:
		c.fail(sharing, "%s must be NO, EXCLUSIVE, YES or FORCE, not %.40q", sharing.key, sharing.text)
	}
	if selection := c.global.get("SelectType"); selection.is("select/linear") {
		m.set("exclusive", selection, true)
	} else {
		m.setNonzero("exclusive", sharing, mode == "EXCLUSIVE")
	}

	lightest := cmp.Or(c.global.get("SelectTypeParameters").options().get("CR_LLN"), line.get("LLN"))
	m.setNonzero("least_loaded", lightest, c.yes(line.get("LLN")) || strings.EqualFold(lightest.key, "CR_LLN"))

	memory := line.get("DefMemPerCPU", "DefMemPerNode")
	if c.memory(memory) == 0 {
		memory = c.global.get("DefMemPerCPU", "DefMemPerNode")
	}
	if strings.EqualFold(memory.key, "DefMemPerCPU") {
		m.setNonzero("default_core_memory", memory, c.memory(memory))
	} else {
		m.setNonzero("default_memory", memory, c.memory(memory))
	}
}

// describeRank says how a partition's jobs stand to those of others. The old key
// Priority gives both its tier and its factor.
func (c *config) describeRank(m mapping, line record) {
	for _, key := range [][2]string{{"tier", "PriorityTier"}, {"priority", "PriorityJobFactor"}} {
		rank := cmp.Or(line.get(key[1]), line.get("Priority"))
		if rank.given() {
			m.set(key[0], rank, c.count(rank))
		} else {
			m.set(key[0], line[0], 1)
		}
	}
	if c.preemption() != "" {
		// Where jobs preempt by QOS, the mode of a partition does not count.
		mode := cmp.Or(c.global.get("PreemptMode"), line[0].with("OFF"))
		if c.preemption() == "partition" {
			mode = cmp.Or(line.get("PreemptMode"), mode)
		}
		m.set("preempted", mode, cmp.Or(c.fate(mode, c.requeues()), "off"))
	}
}
