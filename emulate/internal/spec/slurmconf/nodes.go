package slurmconf

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

type node struct {
	name string
	// from is the line that defines the node.
	from setting
	hardware
	// chips are only shown, so they do not tell groups apart.
	chips [2]int
	// gpuTypes do not either: only the stand-in for Slurm heeds them.
	gpuTypes []string
	// absent is set for a node that takes no jobs, such as one that is down.
	absent     bool
	partitions []*partition
}

// hardware is what the nodes of a group have in common.
type hardware struct {
	cores, gpus, weight int
	memory              mebibytes
	// features are in order, with commas between them.
	features string
}

// withDefaults returns the lines that are not named DEFAULT, each followed by the
// settings that it inherits from those that are.
func withDefaults(lines []record) []record {
	var defaults record
	var complete []record
	for _, line := range lines {
		if line[0].is("DEFAULT") {
			defaults = append(defaults, line[1:]...)
		} else {
			complete = append(complete, slices.Concat(line[:1], defaults, line[1:]))
		}
	}
	return complete
}

func (c *config) readNodes() {
	for _, line := range c.nodeLines {
		c.checkKeys(line[1:], nodeKeys)
	}
	c.nodesByName = map[string]*node{}
	for _, line := range withDefaults(c.nodeLines) {
		c.addNodes(line)
	}
	slices.SortFunc(c.nodes, func(a, b *node) int { return CompareHosts(a.name, b.name) })
	for _, line := range c.downLines {
		for _, n := range c.nodesNamed(line[0], c.hosts(line[0])) {
			n.absent = true
		}
	}
	var absent []string
	for _, n := range c.nodes {
		if n.absent {
			absent = append(absent, n.name)
		}
	}
	if len(absent) == len(c.nodes) {
		c.fail(c.top, "it defines no node that can take jobs")
	} else if absent != nil {
		c.note(c.top, "nodes that are down, drained or yet to come are left out: %s", badinput.List(absent))
	}
}

func (c *config) addNodes(line record) {
	state := line.get("State")
	if state.is("CLOUD") {
		c.notModelled(state, "State=CLOUD")
	}
	absent := state.is("DOWN", "DRAIN", "DRAINED", "FAIL", "FAILING", "FUTURE")
	equipment := c.readHardware(line)
	sockets, cores, threads := c.readChips(line)
	if equipment.cores <= sockets*cores {
		threads = 1 // its CPUs are whole cores
	}
	names, types := c.hosts(line[0]), gpuTypes(line.get("Gres"))
	if len(names) == 0 {
		c.fail(line[0], "NodeName names no node")
	}
	if strings.Contains(line[0].text, "=") {
		c.fail(line[0], "%.60q has a setting among the names of nodes; end the names with a space, outside any quotes", line[0].text)
	}
	if len(c.nodes)+len(names) > maxHosts {
		c.fail(line[0], "the cluster has more than %d nodes", maxHosts)
		return
	}
	for _, name := range names {
		if other := c.nodesByName[name]; other != nil {
			c.fail(line[0], "node %s is already defined at %s:%d", name, other.from.file, other.from.line)
			return
		}
		n := &node{name: name, from: line[0], hardware: equipment, chips: [2]int{sockets, threads}, gpuTypes: types, absent: absent}
		c.nodes = append(c.nodes, n)
		c.nodesByName[name] = n
	}
}

func (c *config) readHardware(line record) hardware {
	features := line.get("Feature", "Features").items()
	slices.Sort(features)
	h := hardware{
		cores:    c.readCores(line),
		gpus:     c.readGPUs(line.get("Gres")),
		weight:   1,
		features: strings.Join(slices.Compact(features), ","),
	}
	if weight := line.get("Weight"); weight.is("INFINITE", "UNLIMITED") {
		h.weight = math.MaxUint32
	} else if weight.given() {
		h.weight = c.count(weight)
	}
	memory, reserved := c.memory(line.get("RealMemory")), c.memory(line.get("MemSpecLimit"))
	if reserved > 0 && reserved >= memory {
		c.fail(line.get("MemSpecLimit"), "MemSpecLimit leaves nothing of RealMemory to jobs")
	}
	if c.countsMemory() {
		h.memory = memory - reserved
	}
	return h
}

// readChips returns a node's sockets, the cores of a socket, and the threads of a core.
func (c *config) readChips(line record) (sockets, cores, threads int) {
	factor := func(key string) int { return min(max(c.count(line.get(key)), 1), 1<<15) }
	sockets = factor("Sockets")
	if line.has("SocketsPerBoard") {
		sockets = factor("Boards") * factor("SocketsPerBoard")
	}
	return sockets, factor("CoresPerSocket"), factor("ThreadsPerCore")
}

// readCores returns the CPUs of a node that jobs may use. What Slurm calls a CPU,
// which may be a hardware thread, is a core to us.
func (c *config) readCores(line record) int {
	sockets, cores, threads := c.readChips(line)
	physical := sockets * cores
	cpus := cmp.Or(c.count(line.get("CPUs", "Procs")), physical*threads)
	if cpus == physical {
		threads = 1
	}
	if threads > 1 {
		c.notModelled(line.get("ThreadsPerCore"), "ThreadsPerCore")
	}
	reserved := c.count(line.get("CoreSpecCount")) * threads
	if list := line.get("CpuSpecList"); !list.is(unset...) {
		ids, err := expandRanges(list.text)
		if err != nil {
			c.fail(list, "CpuSpecList: %v", err)
		}
		reserved = len(ids)
	}
	if reserved >= cpus {
		c.fail(line.get("CoreSpecCount", "CpuSpecList"), "the system's cores leave none of the node's %d to jobs", cpus)
	}
	return cpus - reserved
}

// countsMemory reports whether jobs compete for a node's memory.
func (c *config) countsMemory() bool {
	parameters := c.global.get("SelectTypeParameters")
	return !parameters.given() || strings.Contains(strings.ToLower(parameters.text), "_memory")
}

// nodesNamed returns the nodes that a setting names.
func (c *config) nodesNamed(s setting, names []string) []*node {
	var nodes []*node
	for _, name := range names {
		n := c.nodesByName[name]
		if n == nil {
			c.fail(s, "%s names %.40q, which no NodeName line defines", s.key, name)
			return nil
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// A group is a run of consecutive nodes that no job can tell apart.
type group struct {
	name  string
	first *node
	nodes []string
}

// groupNodes names each group for what precedes the number in its first node's
// name. Where several would get one name, each is named for its first node.
func (c *config) groupNodes() []*group {
	var groups []*group
	var last *group
	uses := map[string]int{}
	for _, n := range c.nodes {
		if n.absent {
			continue
		}
		if last == nil || n.hardware != last.first.hardware || !slices.Equal(n.partitions, last.first.partitions) {
			last = &group{name: strings.TrimRight(n.name, decimalDigits+"-_."), first: n}
			groups = append(groups, last)
			uses[last.name]++
		}
		last.nodes = append(last.nodes, n.name)
	}
	for _, g := range groups {
		if g.name == "" || uses[g.name] > 1 {
			g.name = g.first.name
		}
		g.name = plainName(g.name)
	}
	return groups
}

func (c *config) describeGroup(g *group) mapping {
	n := g.first
	m := newMapping(n.from)
	m.set("name", n.from, g.name)
	m.set("nodes", n.from, len(g.nodes))
	m.set("cores", n.from, n.cores)
	m.setNonzero("memory", n.from, n.memory)
	m.setNonzero("gpus", n.from, n.gpus)
	m.setNonzero("features", n.from, setting{text: n.features}.items())
	m.set("weight", n.from, n.weight)
	return m
}
