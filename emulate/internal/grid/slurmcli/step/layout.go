// Package step runs the tasks of one srun: it spreads them over a job's nodes, keeps the
// steps of a job from using the same CPUs, and starts a process of this machine for each
// task. It knows neither options nor the grid.
package step

import (
	"cmp"
	"slices"
)

// A Node is one of a job's.
type Node struct {
	Name string
	// CPUs counts those that the job has there, or in a Layout those that the step takes.
	CPUs int
	// Ranks are the numbers of the tasks that a Layout puts there.
	Ranks []int
}

// A Wish is what a step asks of its job.
type Wish struct {
	// The step takes as few nodes between Nodes and MaxNodes as hold its Tasks, and a task
	// for each if Tasks is zero.
	Nodes, MaxNodes, Tasks, CPUsPerTask int
	// Required are nodes that it must have, and Excluded ones that it must not.
	Required, Excluded []string
	// Exact takes only the CPUs of the tasks, and not all that the job has of their nodes.
	Exact bool
	// Overcommit lets tasks share CPUs.
	Overcommit bool
	// Cyclic deals the ranks out to the nodes in turn, and not in blocks.
	Cyclic bool
}

// A Layout has the nodes of a step, in the job's order.
type Layout []Node

// Tasks counts the tasks.
func (l Layout) Tasks() (n int) {
	for _, node := range l {
		n += len(node.Ranks)
	}
	return n
}

// CPUs counts the CPUs.
func (l Layout) CPUs() (n int) {
	for _, node := range l {
		n += node.CPUs
	}
	return n
}

// Names returns those of the nodes.
func (l Layout) Names() (names []string) {
	for _, node := range l {
		names = append(names, node.Name)
	}
	return names
}

// Lay returns where the step would go if the job had no other, or nil if it is too large.
func (w Wish) Lay(nodes []Node) Layout {
	return w.lay(nodes, func(i int) int { return nodes[i].CPUs })
}

// lay is Lay where only some CPUs of each node are free.
func (w Wish) lay(nodes []Node, free func(node int) int) Layout {
	perTask := max(w.CPUsPerTask, 1)
	room := func(i int) int { return free(i) / perTask }
	var required, others []int
	for i, node := range nodes {
		switch {
		case slices.Contains(w.Excluded, node.Name), room(i) == 0, !w.Exact && free(i) < node.CPUs:
		case slices.Contains(w.Required, node.Name):
			required = append(required, i)
		default:
			others = append(others, i)
		}
	}
	if len(required) < len(w.Required) {
		return nil
	}
	roomiest := slices.Clone(others)
	slices.SortStableFunc(roomiest, func(a, b int) int { return room(b) - room(a) })

	for n := max(w.Nodes, len(required), 1); n <= min(max(w.MaxNodes, w.Nodes), len(required)+len(others)); n++ {
		for _, order := range [][]int{others, roomiest} {
			chosen := slices.Concat(required, order[:n-len(required)])
			slices.Sort(chosen)
			counts := w.deal(chosen, room)
			if counts == nil {
				continue
			}
			layout := make(Layout, n)
			for j, i := range chosen {
				layout[j] = Node{Name: nodes[i].Name, CPUs: free(i)}
				if w.Exact {
					layout[j].CPUs = min(counts[j]*perTask, free(i))
				}
			}
			w.rank(layout, counts)
			return layout
		}
	}
	return nil
}

// mostCrowded is how many tasks may share the CPUs of a node. It is Slurm's default for MaxTasksPerNode.
const mostCrowded = 512

// deal gives tasks to the nodes in turn, while they have room. It returns how many each
// gets, or nil if some are left over.
func (w Wish) deal(nodes []int, room func(node int) int) []int {
	counts := make([]int, len(nodes))
	left, crowd := cmp.Or(w.Tasks, len(nodes)), false
	for left > 0 {
		before := left
		for j, i := range nodes {
			if left > 0 && (counts[j] < room(i) || crowd && counts[j] < mostCrowded) {
				counts[j]++
				left--
			}
		}
		if left == before && (crowd || !w.Overcommit) {
			return nil
		}
		crowd = crowd || left == before
	}
	return counts
}

// rank numbers the tasks, of which each node has its count.
func (w Wish) rank(layout Layout, counts []int) {
	next := 0
	for done := false; !done; {
		done = true
		for j := range layout {
			for len(layout[j].Ranks) < counts[j] {
				layout[j].Ranks = append(layout[j].Ranks, next)
				next++
				if w.Cyclic {
					done = false
					break
				}
			}
		}
	}
}
