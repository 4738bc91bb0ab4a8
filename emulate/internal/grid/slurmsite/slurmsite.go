// Package slurmsite shows a scenario's emulated sites as clusters of Slurm's. It names
// their nodes, checks a request and turns it into a job for the actors, and turns what the
// actors have granted back into Slurm's terms. It keeps no job, and never changes.
package slurmsite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
	"github.com/gridstage/gridstage/protocol"
)

// What a cluster has where its scenario names nothing.
const (
	defaultPartition = "batch"
	defaultQOS       = "normal"
)

// defaultSettings are the keys of slurm.conf that the stand-in heeds, as Slurm comes.
var defaultSettings = []standin.Setting{
	{Key: "DependencyParameters", Value: "(null)"},
	{Key: "EnforcePartLimits", Value: "NO"},
	{Key: "FirstJobId", Value: "1"},
	{Key: "JobRequeue", Value: "1"},
	{Key: "KillWait", Value: "30"},
	{Key: "MaxArraySize", Value: "1001"},
	{Key: "MinJobAge", Value: "300"},
}

// helpfulSettings are for a grid with no slurm.conf. Tools ask for what the first two provide,
// and Toil polls as seldom as the last says.
var helpfulSettings = [][2]string{
	{"AccountingStoreFlags", "job_comment"}, {"JobAcctGatherType", "jobacct_gather/linux"}, {"SchedulerTimeSlice", "1"},
}

// A Grid is all the clusters of a stand-in.
type Grid struct {
	Owner standin.Owner
	// Sites has the default one first.
	Sites []*Site
	// Troubles are those that the scenario plans.
	Troubles []scenario.PlannedTrouble

	// These are the settings of slurm.conf that hold beyond a submission.
	FirstID   standin.ID
	MinJobAge protocol.Duration
	KillWait  time.Duration

	settings []standin.Setting
	chips    map[string][2]int
	gpuTypes map[string][]string
}

// A Site is one cluster.
type Site struct {
	Name string
	// RequeueDelay is how long a job waits after it has been requeued.
	RequeueDelay protocol.Duration
	// Multifactor says that priorities are computed, and do not go by arrival.
	Multifactor bool

	grid    *Grid
	cluster *protocol.Cluster
	// shared says that the batch system knows the cluster, and does not only count its nodes.
	shared     bool
	accounting protocol.Accounting
	// nodes are numbered across the grid from first on.
	first   int
	nodes   []node
	numbers map[string]int
}

type node struct {
	name  string
	group *protocol.NodeGroup
}

// New returns the clusters of a scenario.
func New(s *scenario.Scenario, owner standin.Owner) *Grid {
	g := &Grid{Owner: owner, Troubles: s.Troubles, settings: slices.Clone(defaultSettings), chips: s.Conf.Chips, gpuTypes: s.Conf.GPUTypes}
	settings := s.Conf.Settings
	if s.Conf.NodeNames == nil {
		settings = helpfulSettings
	}
	for _, given := range settings {
		g.set(given[0], given[1])
	}
	g.FirstID = standin.ID(min(max(g.number("FirstJobId"), 1), int(standin.FirstBackground/2)))
	g.MinJobAge = protocol.Duration(g.number("MinJobAge")) * protocol.Second
	g.KillWait = time.Duration(g.number("KillWait")) * time.Second
	for _, site := range s.Sites {
		g.Sites = append(g.Sites, g.newSite(site, s.Conf.NodeNames))
	}
	return g
}

func indexOf(settings []standin.Setting, key string) int {
	return slices.IndexFunc(settings, func(s standin.Setting) bool { return strings.EqualFold(s.Key, key) })
}

func (g *Grid) set(key, value string) {
	i := indexOf(g.settings, key)
	if i < 0 {
		g.settings = append(g.settings, standin.Setting{Key: key, Value: value})
		return
	}
	g.settings[i].Value = value
}

// text returns the value of one of the defaultSettings, in lower case.
func (g *Grid) text(key string) string {
	return strings.ToLower(g.settings[indexOf(g.settings, key)].Value)
}

// number is text for a count, which package slurmconf has checked.
func (g *Grid) number(key string) int {
	n, _ := strconv.Atoi(g.text(key))
	return n
}

// Site returns the cluster of a name, the default one for "", or nil.
func (g *Grid) Site(name string) *Site {
	i := slices.IndexFunc(g.Sites, func(s *Site) bool { return s.Name == name || name == "" })
	if i < 0 {
		return nil
	}
	return g.Sites[i]
}

func (g *Grid) newSite(from *scenario.Site, names map[string][]string) *Site {
	computing := from.Computing()
	s := &Site{
		Name: from.Name, Multifactor: from.Batch.Order == scenario.MultifactorOrder,
		grid: g, shared: from.Cluster != nil, first: computing[0][0], numbers: map[string]int{},
		cluster: from.Site.Cluster(from.FirstNode, computing),
	}
	if from.Batch.Policy == scenario.SlurmPolicy {
		s.RequeueDelay = from.Batch.Slurm.RequeueDelay
	}
	if len(s.cluster.Partitions) == 0 {
		s.cluster.Partitions = []protocol.Partition{{Name: defaultPartition, Nodes: computing, Default: true}}
	}
	for i := range s.cluster.Groups {
		group := &s.cluster.Groups[i]
		for _, name := range nameNodes(group, names[group.Name]) {
			s.numbers[name] = s.first + len(s.nodes)
			s.nodes = append(s.nodes, node{name, group})
		}
	}
	s.completeAccounting(from.Batch.AccountingMessage())
	return s
}

// nameNodes keeps the names of a slurm.conf, unless the group has another size by now.
func nameNodes(group *protocol.NodeGroup, given []string) []string {
	n := group.Nodes.Len()
	if len(given) == n {
		return given
	}
	stem := group.Name
	if strings.TrimRight(stem, "0123456789") != stem {
		stem += "-"
	}
	names, digits := make([]string, n), max(2, len(strconv.Itoa(n)))
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", stem, digits, i+1)
	}
	return names
}

// completeAccounting lets an owner whom no account lists use them all, since a scenario
// cannot know who will start it.
func (s *Site) completeAccounting(given *protocol.Accounting) {
	a, user := cmp.Or(given, new(protocol.Accounting)), s.grid.Owner.User
	if !slices.ContainsFunc(a.QOS, func(q protocol.QOS) bool { return q.Name == defaultQOS }) {
		a.QOS = slices.Insert(a.QOS, 0, protocol.QOS{Name: defaultQOS})
	}
	if !slices.ContainsFunc(a.Members, func(m protocol.Member) bool { return m.User == user }) {
		for i, account := range a.Accounts {
			a.Members = append(a.Members, protocol.Member{User: user, Account: account.Name, Shares: 1, Default: i == 0})
		}
	}
	s.accounting = *a
}

// HostList names some of the site's nodes.
func (s *Site) HostList(nodes protocol.NodeSet) string {
	var names []string
	for _, r := range nodes {
		for number := r[0]; number <= r[1]; number++ {
			names = append(names, s.nodes[number-s.first].name)
		}
	}
	return slurmconf.HostList(names)
}

// whole returns what a job holds of a node that it has to itself.
func (n node) whole() protocol.Resources {
	r := n.group.Resources
	r.Cores = max(r.Cores, 1)
	return r
}

// Describe returns the cluster with nothing running on it.
func (s *Site) Describe() standin.Cluster {
	c := standin.Cluster{Name: s.Name, Accounting: s.accounting}
	c.Config = slices.DeleteFunc(slices.Clone(s.grid.settings), func(x standin.Setting) bool { return strings.EqualFold(x.Key, "ClusterName") })
	c.Config = append(c.Config, standin.Setting{Key: "ClusterName", Value: s.Name})
	if s.Multifactor && indexOf(c.Config, "PriorityType") < 0 {
		c.Config = append(c.Config, standin.Setting{Key: "PriorityType", Value: "priority/multifactor"})
	}
	slices.SortFunc(c.Config, func(a, b standin.Setting) int { return cmp.Compare(strings.ToLower(a.Key), strings.ToLower(b.Key)) })
	for _, n := range s.nodes {
		chips := s.grid.chips[n.name]
		c.Nodes = append(c.Nodes, standin.Node{
			Name: n.name, Resources: n.whole(), Features: n.group.Features, Weight: n.group.Weight, Sockets: chips[0], Threads: chips[1],
			GPUTypes: s.grid.gpuTypes[n.name],
		})
	}
	for _, p := range s.cluster.Partitions {
		list := s.HostList(p.Nodes)
		p.Nodes = slices.Clone(p.Nodes)
		for i, r := range p.Nodes {
			p.Nodes[i] = [2]int{s.Index(r[0]), s.Index(r[1])}
		}
		c.Partitions = append(c.Partitions, standin.Partition{Partition: p, NodeList: list})
	}
	return c
}

// Index returns where the node of a number is among those that Describe lists.
func (s *Site) Index(number int) int { return number - s.first }
