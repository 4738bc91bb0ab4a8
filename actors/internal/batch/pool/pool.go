// Package pool knows what each node of a site has free, now and in the time to
// come, and where a job would fit. It does not know the queue, and decides nothing.
package pool

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Add returns nodes with idle ones added, which are of the group g.
func Add(nodes []policy.Node, added protocol.NodeSet, g *protocol.NodeGroup) []policy.Node {
	for _, r := range added {
		for id := r[0]; id <= r[1]; id++ {
			nodes = append(nodes, policy.Node{ID: id, Group: g, Free: g.Capacity()})
		}
	}
	slices.SortFunc(nodes, func(a, b policy.Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}

// Idle returns the nodes of a cluster that has no job.
func Idle(c *protocol.Cluster) (nodes []policy.Node) {
	for i := range c.Groups {
		nodes = Add(nodes, c.Groups[i].Nodes, &c.Groups[i])
	}
	return nodes
}

// Indexes yields where the members of a set are in nodes. It skips any that are not.
func Indexes(nodes []policy.Node, set protocol.NodeSet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range set {
			for i := indexFrom(nodes, r[0]); i < len(nodes) && nodes[i].ID <= r[1]; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// indexFrom returns the first of the nodes whose ID is at least id. Most sites have no
// gap in their numbers.
func indexFrom(nodes []policy.Node, id int) int {
	if len(nodes) == 0 || id <= nodes[0].ID {
		return 0
	}
	i := id - nodes[0].ID
	if i >= len(nodes) || nodes[i].ID != id {
		i, _ = slices.BinarySearchFunc(nodes, id, func(n policy.Node, id int) int { return cmp.Compare(n.ID, id) })
	}
	return i
}

// Amount returns what a share holds of one of its nodes.
func Amount(s protocol.Share, n *policy.Node) protocol.Resources {
	if s.Whole() {
		return n.Group.Capacity()
	}
	return s.Resources
}

// Held returns the nodes of all the shares.
func Held(shares []protocol.Share) (nodes protocol.NodeSet) {
	for _, s := range shares {
		nodes = nodes.Union(s.Nodes)
	}
	return nodes
}

// RoomOn returns what a node with that much free can take of a job. Its Tasks are
// zero if it can take nothing.
func RoomOn(job *policy.BatchJob, n *policy.Node, free protocol.Resources) policy.Room {
	room := policy.Room{Node: n.ID, Group: n.Group, Free: free}
	if !n.Down && mayUse(job, n.ID) {
		room.Tasks, _ = job.Spec.Needs.Fit(n.Group, free)
	}
	return room
}

func mayUse(job *policy.BatchJob, node int) bool {
	if job.Partition == nil {
		return true
	}
	for _, r := range job.Partition.Nodes {
		if node <= r[1] {
			return node >= r[0]
		}
	}
	return false
}

// tasksOf returns how many tasks a job has. One that asks per node has one for each.
func tasksOf(job *policy.BatchJob) int {
	if job.Spec.Needs == nil {
		return job.Nodes
	}
	return max(job.Spec.Needs.Tasks, job.Nodes)
}

// Choose gives a job the first rooms, as few as hold it, and fills each in turn.
// If those are more nodes than the job allows, it gets the largest rooms instead.
// The result is nil if the rooms cannot hold the job.
func Choose(job *policy.BatchJob, rooms []policy.Room) []protocol.Share {
	rooms = enough(job, rooms)
	if rooms == nil {
		return nil
	}
	needs, left := job.Spec.Needs, tasksOf(job)
	type part struct {
		node   int
		amount protocol.Resources
	}
	parts := make([]part, len(rooms))
	for i, room := range rooms {
		tasks := min(room.Tasks, left-(len(rooms)-1-i)) // each later room gets one at least
		left -= tasks
		parts[i].node = room.Node
		if !needs.Whole() {
			parts[i].amount = needs.On(tasks)
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.node, b.node) })
	var shares []protocol.Share
	for _, p := range parts {
		i := slices.IndexFunc(shares, func(s protocol.Share) bool { return s.Resources == p.amount })
		if i < 0 {
			i, shares = len(shares), append(shares, protocol.Share{Resources: p.amount})
		}
		shares[i].Nodes = appendNode(shares[i].Nodes, p.node)
	}
	return shares
}

// Holds reports whether Choose would find a job enough among the rooms.
func Holds(job *policy.BatchJob, rooms []policy.Room) bool { return enough(job, rooms) != nil }

// enough returns the rooms that Choose takes, or nil.
func enough(job *policy.BatchJob, rooms []policy.Room) []policy.Room {
	first := prefix(job, rooms)
	if first == nil || allows(job, len(first)) {
		return first
	}
	most := slices.MaxFunc(rooms, func(a, b policy.Room) int { return cmp.Compare(a.Tasks, b.Tasks) }).Tasks
	if !allows(job, (tasksOf(job)+most-1)/most) {
		return nil
	}
	largest := slices.Clone(rooms)
	slices.SortStableFunc(largest, func(a, b policy.Room) int { return cmp.Compare(b.Tasks, a.Tasks) })
	first = prefix(job, largest)
	if !allows(job, len(first)) {
		return nil
	}
	return first
}

// prefix returns the first rooms that hold the job, or nil.
func prefix(job *policy.BatchJob, rooms []policy.Room) []policy.Room {
	left := tasksOf(job)
	for i, room := range rooms {
		left -= room.Tasks
		if left <= 0 && i+1 >= job.Nodes {
			return rooms[:i+1]
		}
	}
	return nil
}

// allows reports whether a job may be spread over as many nodes.
func allows(job *policy.BatchJob, nodes int) bool {
	needs := job.Spec.Needs
	return needs == nil || needs.MaxNodes == 0 || nodes <= max(needs.MaxNodes, job.Nodes)
}

// Exact reports whether as many nodes, with as many tasks on them, are what a job
// asks for. Whole nodes may have room to spare.
func Exact(job *policy.BatchJob, nodes, tasks int) bool {
	wanted := tasksOf(job)
	return nodes >= job.Nodes && nodes <= wanted && allows(job, nodes) && (tasks == wanted || tasks > wanted && job.Spec.Needs.Whole())
}

// IdleAmong returns those of some nodes that have no job.
func IdleAmong(nodes []policy.Node, among protocol.NodeSet) (idle protocol.NodeSet) {
	for i := range Indexes(nodes, among) {
		if nodes[i].Free == nodes[i].Group.Capacity() {
			idle = appendNode(idle, nodes[i].ID)
		}
	}
	return idle
}

// Lowest places a job on the lowest-numbered of some nodes that have room for it
// now. The result is nil if they cannot hold it.
func Lowest(job *policy.BatchJob, nodes []policy.Node, among protocol.NodeSet) []protocol.Share {
	return Choose(job, roomsAmong(job, nodes, among, func(n *policy.Node) protocol.Resources { return n.Free }))
}

// CouldHold reports whether some nodes would hold a job if they were idle.
func CouldHold(job *policy.BatchJob, nodes []policy.Node, among protocol.NodeSet) bool {
	return enough(job, roomsAmong(job, nodes, among, func(n *policy.Node) protocol.Resources { return n.Group.Capacity() })) != nil
}

func roomsAmong(job *policy.BatchJob, nodes []policy.Node, among protocol.NodeSet, free func(*policy.Node) protocol.Resources) (rooms []policy.Room) {
	for i := range Indexes(nodes, among) {
		room := RoomOn(job, &nodes[i], free(&nodes[i]))
		if room.Tasks > 0 {
			rooms = append(rooms, room)
		}
	}
	return rooms
}

// MarkDown marks some nodes as down, and all others as working.
func MarkDown(nodes []policy.Node, down protocol.NodeSet) {
	for i := range nodes {
		nodes[i].Down = false
	}
	for i := range Indexes(nodes, down) {
		nodes[i].Down = true
	}
}

// appendNode adds a node that is higher than all others to a set that is being built.
func appendNode(set protocol.NodeSet, node int) protocol.NodeSet {
	if len(set) > 0 && set[len(set)-1][1] == node-1 {
		set[len(set)-1][1] = node
		return set
	}
	return append(set, [2]int{node, node})
}
