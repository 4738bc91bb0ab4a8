// Package slurmconf reads the configuration of a Slurm cluster: slurm.conf, the
// gres.conf beside it, and what sacctmgr prints of accounts and QOS. It turns
// them into parts of a scenario, in which each value keeps the file and line that
// it came from. It does not know how jobs are scheduled.
package slurmconf

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// Cluster is a slurm.conf in the words of a scenario.
type Cluster struct {
	// Platform has one site. Batch holds the values of the scenario's key batch.
	Platform, Batch *yamldoc.Node
	// Notes say what is not modelled, and what was left out.
	Notes []string
	// NodeNames has those of each of the platform's groups, and Settings the general keys
	// with their values.
	NodeNames map[string][]string
	Settings  [][2]string
	// Chips has each node's sockets, and the threads of a core, by its name.
	Chips map[string][2]int
	// GPUTypes has those of each node that names any.
	GPUTypes map[string][]string

	config *config
}

var (
	beginsWithInclude = lazy(`(?i)\A(\s*#.*\n)*\s*include +[^\s:]\S*[ \t]*(#|\n|$)`)
	beginsWithSetting = lazy(`\A(\s*#.*\n)*\s*\w+ *=`)
	describesNodes    = lazy(`(?im)^NodeName=`)
)

// Recognizes reports whether the head of a text is that of a slurm.conf. A first line
// that looks like a setting is not enough, since a spreadsheet may begin a table with sep=;.
func Recognizes(head []byte) bool {
	if beginsWithInclude().Match(head) || describesNodes().Match(head) {
		return true
	}
	if !beginsWithSetting().Match(head) {
		return false
	}
	for line := range strings.Lines(string(head)) {
		key, _, isSetting := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		if isSetting && (globalKeys.knows(key) || containsFold([]string{"NodeName", "PartitionName"}, key)) {
			return true
		}
	}
	return false
}

// Read reads a slurm.conf, the files that it includes, and the gres.conf beside it.
func Read(path string) (*Cluster, error) {
	c := &config{dir: filepath.Dir(path), top: setting{file: textfile.Name(path)}}
	c.sortLines(c.readLines(path))
	if c.err != nil {
		return nil, c.err
	}
	if len(c.nodeLines) == 0 {
		return nil, badinput.Errorf(c.top.file, 0, "it has no NodeName line, so the cluster has no nodes")
	}
	c.checkKeys(c.global, globalKeys)
	c.readNodes()
	c.readGres()
	c.readPartitions()
	cluster := &Cluster{Platform: c.platform(), Batch: c.batch(), NodeNames: map[string][]string{}, Settings: c.settings(), config: c}
	for _, g := range c.groupNodes() {
		cluster.NodeNames[g.name] = g.nodes
	}
	cluster.Chips, cluster.GPUTypes = map[string][2]int{}, map[string][]string{}
	for _, n := range c.nodes {
		cluster.Chips[n.name] = n.chips
		if n.gpuTypes != nil {
			cluster.GPUTypes[n.name] = n.gpuTypes
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	cluster.Notes = c.allNotes()
	return cluster, nil
}

// A config is a slurm.conf while it is read.
type config struct {
	findings
	dir string
	// top stands for the file as a whole.
	top setting
	// including holds the files that are being read, to catch a circle of Includes.
	including []string
	// clusterName is what %c stands for in an Include.
	clusterName string

	global                                         record
	nodeLines, setLines, downLines, partitionLines []record

	nodes       []*node // in the order in which Slurm numbers them
	nodesByName map[string]*node
	partitions  []*partition
	// gpuType is the last type of GPU that a node had.
	gpuType string
}

// sortLines files each line under what it describes.
func (c *config) sortLines(lines []record) {
	for _, line := range lines {
		switch strings.ToLower(line[0].key) {
		case "nodename":
			c.nodeLines = append(c.nodeLines, line)
		case "nodeset":
			c.setLines = append(c.setLines, line)
		case "downnodes":
			c.downLines = append(c.downLines, line)
		case "partitionname":
			c.partitionLines = append(c.partitionLines, line)
		case "frontendname":
		default:
			c.global = append(c.global, line...)
		}
	}
}

// settings returns the general keys. It checks those that only the stand-in for Slurm heeds.
func (c *config) settings() (pairs [][2]string) {
	for _, s := range c.global {
		if containsFold([]string{"FirstJobId", "JobRequeue", "KillWait", "MaxArraySize", "MinJobAge"}, s.key) {
			s.text = strconv.Itoa(c.count(s))
		}
		pairs = append(pairs, [2]string{s.key, s.text})
	}
	return pairs
}

func (c *config) platform() *yamldoc.Node {
	name := cmp.Or(c.global.get("ClusterName"), c.top)
	site := newMapping(name)
	site.set("name", name, plainName(cmp.Or(strings.ToLower(name.text), "cluster")))
	groups := c.groupNodes()
	for _, g := range groups {
		site.add("groups", c.describeGroup(g))
	}
	for _, p := range c.partitions {
		site.add("partitions", c.describePartition(p, groups))
	}
	platform := newMapping(c.top)
	platform.add("sites", site)
	return platform.Node
}

// plainName makes a name fit to be a step in the path of a setting.
func plainName(name string) string { return strings.ReplaceAll(name, ".", "-") }
