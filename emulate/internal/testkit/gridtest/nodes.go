package gridtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// resourceColumns name the amounts that jobs share, in allocations.csv and node_groups.csv.
var resourceColumns = [...]string{"cores", "memory", "gpus"}

// amounts has a number for each of resourceColumns, which is -1 for an empty cell.
type amounts [len(resourceColumns)]int64

func amountsOf(row Row) (a amounts) {
	for i, column := range resourceColumns {
		n, err := strconv.ParseInt(row[column], 10, 64)
		if err != nil {
			n = -1
		}
		a[i] = n
	}
	return a
}

// nodesOf lists the nodes in a row's column node_ids. There are none if it is malformed.
func nodesOf(row Row) (nodes []int) {
	set, _ := units.ParseNodes(row["node_ids"])
	for _, r := range set {
		for node := r[0]; node <= r[1]; node++ {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// A tenant is a job's hold on one node.
type tenant struct {
	start, end protocol.Time
	// share has no cores for a job that takes the whole node.
	share amounts
}

func (t tenant) whole() bool { return t.share[0] < 0 }

// auditNodes checks that no node gives out more than it has. It goes node by node,
// so that it does not rely on the operations on sets that the batch system uses.
func (o *Output) auditNodes() error {
	type span struct {
		Row
		tenant
	}
	spans := make([]span, len(o.Allocations))
	for i, row := range o.Allocations {
		spans[i] = span{row, tenant{row.Time("start"), row.Time("end"), amountsOf(row)}}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	capacities, tenants := o.capacities(), map[int][]tenant{}
	for _, s := range spans {
		nodes := nodesOf(s.Row)
		if strconv.Itoa(len(nodes)) != s.Row["nodes"] || s.end < s.start {
			return fmt.Errorf("a span of job %s is malformed: %v", s.ID(), s.Row)
		}
		if s.start == s.end {
			continue
		}
		for _, node := range nodes {
			present := slices.DeleteFunc(tenants[node], func(t tenant) bool { return t.end <= s.start })
			tenants[node] = append(present, s.tenant)
			if fault := overbooking(tenants[node], capacities[node]); fault != "" {
				return fmt.Errorf("job %s %s node %d at %v", s.ID(), fault, node, s.start)
			}
		}
	}
	return nil
}

// capacities has no entry for the nodes of a real site.
func (o *Output) capacities() map[int]*amounts {
	capacities := map[int]*amounts{}
	for _, group := range o.NodeGroups {
		capacity := new(amountsOf(group))
		for _, node := range nodesOf(group) {
			capacities[node] = capacity
		}
	}
	return capacities
}

// overbooking says what the last of a node's tenants does wrong, or returns "".
func overbooking(tenants []tenant, capacity *amounts) string {
	if len(tenants) > 1 && slices.ContainsFunc(tenants, tenant.whole) {
		return "takes the busy"
	}
	for i, resource := range resourceColumns {
		var used int64
		for _, t := range tenants {
			used += max(t.share[i], 0)
		}
		if capacity != nil && capacity[i] >= 0 && used > capacity[i] {
			return "overbooks the " + resource + " of"
		}
	}
	return ""
}
