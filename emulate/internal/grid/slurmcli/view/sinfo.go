package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var sinfoSyntax = command.Syntax{
	Purpose: "Lists partitions and their nodes.",
	Options: []command.Option{
		{Name: "all", Letter: 'a', Help: command.Always},
		{Name: "dead", Letter: 'd', Help: "only the nodes that have failed"},
		{Name: "exact", Letter: 'e', Help: "join only nodes that are alike in all that is printed"},
		{Name: "federation", Help: command.Always},
		{Name: "help", Help: "print this list"},
		{Name: "hide", Help: command.Always},
		{Name: "iterate", Letter: 'i', Value: "SECONDS", Help: "list again and again, by the wall clock"},
		{Name: "local", Help: command.Always},
		{Name: "long", Letter: 'l', Help: "add more fields"},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "LIST", Help: "these sites of the grid, or all"},
		{Name: "nodes", Letter: 'n', Value: "HOSTS", Help: "only these nodes"},
		{Name: "noconvert", Help: command.Always},
		{Name: "noheader", Letter: 'h', Help: "leave out the titles"},
		{Name: "Node", Letter: 'N', Help: "a line for each node in each partition"},
		{Name: "format", Letter: 'o', Value: "FORMAT", Help: "fields by letter, such as '%P %.6D'"},
		{Name: "Format", Letter: 'O', Value: "NAMES", Help: "fields by name, such as Partition:12,Gres"},
		{Name: "partition", Letter: 'p', Value: "LIST", Help: "only these partitions"},
		{Name: "responding", Letter: 'r', Help: "only the nodes that work"},
		{Name: "list-reasons", Letter: 'R', Help: "why nodes are down"},
		{Name: "summarize", Letter: 's', Help: "a line for each partition"},
		{Name: "sort", Letter: 'S', Value: "LETTERS", Help: "the order, such as P,-t"},
		{Name: "states", Letter: 't', Value: "LIST", Help: "only the nodes in these states"},
		{Name: "reservation", Letter: 'T', Help: "reservations, of which there are none"},
		command.UsageOption,
		command.VerboseOption,
		command.VersionOption,
		command.JSONOption,
		command.YAMLOption,
	},
}

var sinfoVariables = []command.Variable{
	{Name: "SINFO_FORMAT", Option: "format"},
	{Name: "SINFO_PARTITION", Option: "partition"},
	{Name: "SINFO_SORT", Option: "sort"},
	{Name: "SLURM_CLUSTERS", Option: "clusters"},
}

// nodeFilters has the words of --states, and the states of the stand-in that each selects.
var nodeFilters = []struct {
	names   string
	selects []nodeState
}{
	{"down", []nodeState{nodeDown}},
	{"idle", []nodeState{nodeIdle}},
	{"allocated alloc", []nodeState{nodeAllocated, nodeMixed}},
	{"mixed mix", []nodeState{nodeMixed}},
	{"no_respond", []nodeState{nodeDown}},
	{"all", []nodeState{nodeIdle, nodeAllocated, nodeMixed, nodeDown}},
	{"unknown unk future futr drain drained draining drng reserved resv perfctrs npc cloud completing comp planned plnd " +
		"powering_down powered_down power_down powering_up fail maint reboot", nil},
}

// An sinfo is what a call of that command asks for.
type sinfo struct {
	options command.Given
	hosts   hostSet
	// states is nil for all.
	states []nodeState
}

// Sinfo is the command of that name.
func Sinfo(ctx context.Context, c *command.Call) error {
	options, _, err := sinfoSyntax.Parse(c) // Slurm does not look at operands
	if err != nil {
		return err
	}
	q := &sinfo{options: append(sinfoSyntax.FromEnvironment(c, sinfoVariables), options...)}
	if q.hosts, err = parseHostSet(options.Last("nodes")); err != nil {
		return fmt.Errorf("--nodes: %w", err)
	}
	if err := q.parseStates(c); err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		return s.iterate(ctx, options, func() error { return q.run(ctx, s) })
	})
}

func (q *sinfo) parseStates(c *command.Call) error {
	for _, word := range splitList(q.options.Last("states")) {
		known := false
		for _, filter := range nodeFilters {
			if hasFold(strings.Fields(filter.names), word) {
				q.states, known = append(q.states, append(filter.selects, noNodes)...), true
			}
		}
		if !known {
			c.Errorf("Bad state string: \"%s\"", word)
			c.Errorf("valid states: unknown,down,idle,allocated,?,mixed,future,drain,drained,draining,no_respond,reserved,perfctrs," +
				"cloud,completing,powering_down,powered_down,power_down,powering_up,fail,maint,reboot,reboot^,unknown")
			return command.Failed
		}
	}
	return nil
}

func (q *sinfo) run(ctx context.Context, s *session) error {
	overview, err := s.overview(ctx)
	if err != nil {
		return err
	}
	clusters, err := s.Clusters(overview, splitList(q.options.Last("clusters")))
	if err != nil {
		return err
	}
	titles := !q.options.Has("noheader")
	if titles && (q.options.Has("long") || q.options.Has("iterate")) {
		s.line(s.dates.heading())
	}
	for i, cluster := range clusters {
		if i > 0 {
			s.line("")
		}
		if q.options.Has("clusters") && titles {
			s.line("CLUSTER: " + cluster.Name)
		}
		if q.options.Has("reservation") {
			s.line(noReservations)
			continue
		}
		partitions := q.partitions(cluster, s.dates)
		layout := q.layout(s.Call, partitions)
		rows := q.regroup(partitions, layout)
		if err := q.sort(s.Call, rows); err != nil {
			return err
		}
		layout.print(s, rows, titles)
	}
	return nil
}

// partitions returns a group for each partition that is selected, with its nodes that are.
func (q *sinfo) partitions(cluster *standin.Cluster, dates dateStyle) (groups []*nodeGroup) {
	names := splitList(q.options.Last("partition"))
	for i := range cluster.Partitions {
		p := &cluster.Partitions[i]
		if admitsAny(names, p.Name) {
			groups = append(groups, &nodeGroup{
				cluster: cluster, partition: p, place: i, dates: dates, named: q.options.Has("clusters"),
				nodes: slices.DeleteFunc(nodesOf(cluster, p), func(n *standin.Node) bool { return !q.selects(n) }),
			})
		}
	}
	return groups
}

func (q *sinfo) selects(n *standin.Node) bool {
	onlyDown := q.options.Has("dead") || q.options.Has("list-reasons") && q.states == nil
	return (q.hosts == nil || q.hosts[n.Name]) && (q.states == nil || slices.Contains(q.states, stateOf(n))) &&
		(n.Down != 0 || !onlyDown) && (n.Down == 0 || !q.options.Has("responding"))
}

// layout reads the format. In those of the command itself, names get the width that they need.
func (q *sinfo) layout(c *command.Call, partitions []*nodeGroup) layout[*nodeGroup] {
	if q.options.Has("Format") {
		l, unknown := nodeFields().nameLayout(q.options.Last("Format"))
		for _, name := range unknown {
			c.Errorf("Invalid job format specification: %s", name)
		}
		return l
	}
	format := q.options.Last("format")
	if format == "%all" {
		format = nodeFields().everyLetter("|", " |")
	} else if !q.options.Has("format") {
		partitionWidth, nodeWidth := 9, 9
		for _, g := range partitions {
			partitionWidth = max(partitionWidth, len(g.markedPartition()))
			for _, n := range g.nodes {
				nodeWidth = max(nodeWidth, len(n.Name))
			}
		}
		format = strings.NewReplacer("#P", number(partitionWidth)+"P", "#N", number(nodeWidth)+"N").Replace(q.standardFormat())
	}
	l, unknown := nodeFields().letterLayout(format)
	for _, letter := range unknown {
		c.Linef("Invalid node format specification: %s", letter)
	}
	return l
}

func (q *sinfo) standardFormat() string {
	long := q.options.Has("long")
	switch {
	case q.options.Has("summarize"):
		return "%#P %.5a %.10l %.16F %N"
	case q.options.Has("Node"):
		return pick(long, "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E", "%#N %.6D %.#P %6t")
	case q.options.Has("list-reasons"):
		return pick(long, "%20E %12U %19H %6t %N", "%20E %9u %19H %N")
	}
	return pick(long, "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N", "%#P %.5a %.10l %.6D %.6t %N")
}

// regroup returns the lines: nodes share one if the layout shows no difference between them.
func (q *sinfo) regroup(partitions []*nodeGroup, l layout[*nodeGroup]) (rows []*nodeGroup) {
	mayDiffer := summed | ranged
	if q.options.Has("exact") {
		mayDiffer = summed
	}
	namesPartitions := slices.ContainsFunc(l, func(c cell[*nodeGroup]) bool { return c.field != nil && c.title == "PARTITION" })
	byKey := map[string]*nodeGroup{}
	type member struct {
		*nodeGroup
		*standin.Node
	}
	isIn := map[member]bool{}
	for _, p := range partitions {
		if len(p.nodes) == 0 && namesPartitions && !q.options.Has("Node") {
			rows = append(rows, p)
		}
		for _, n := range p.nodes {
			alone := *p
			alone.nodes = []*standin.Node{n}
			key := []string{pick(q.options.Has("Node"), n.Name+" "+p.partition.Name, "")}
			for _, c := range l {
				if c.field != nil && c.is&mayDiffer == 0 {
					key = append(key, c.value(&alone))
				}
			}
			row, found := byKey[strings.Join(key, "\n")]
			if !found {
				row = &alone
				byKey[strings.Join(key, "\n")] = row
				rows = append(rows, row)
			} else if !isIn[member{row, n}] {
				row.nodes = append(row.nodes, n)
			}
			isIn[member{row, n}] = true
		}
	}
	return rows
}

func (q *sinfo) sort(c *command.Call, rows []*nodeGroup) error {
	// # before P stands for the order of slurm.conf, which is that of the rows so far.
	list := strings.ReplaceAll(cmp.Or(q.options.Last("sort"), pick(q.options.Has("Node"), "N", "#P,-t")), "#P", "#")
	order, unknown := append(nodeFields(), configuredOrder).ordering(list)
	if unknown != "" {
		return c.Failf("Invalid sort specification: %s", unknown)
	}
	order.sort(rows)
	return nil
}
