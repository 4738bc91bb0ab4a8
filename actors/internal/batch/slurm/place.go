package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// place returns the shares that a job gets of some rooms, or nil if they cannot hold it.
func (s *scheduler) place(e *entry, rooms []policy.Room) []protocol.Share {
	if !pool.Holds(e.BatchJob, rooms) {
		return nil
	}
	s.parts.Place.Sort(e.BatchJob, rooms)
	return pool.Choose(e.BatchJob, rooms)
}

// consecutive is Slurm's choice of nodes. It prefers those of the lowest weight, and
// among them the smallest run of consecutive nodes that holds the job. If none does, it
// takes the largest, and chooses again for the rest of the job.
type consecutive struct {
	// Both are only kept for their memory.
	runs   []run
	sorted []policy.Room
}

// A run is some rooms of one weight on consecutive nodes.
type run struct {
	rooms []policy.Room
	// tasks is how many of the job's tasks they hold, and cores how many they have free.
	tasks, cores int
}

// Sort implements policy.Place.
func (c *consecutive) Sort(job *policy.BatchJob, rooms []policy.Room) {
	if job.Partition != nil && job.Partition.LeastLoaded {
		slices.SortStableFunc(rooms, func(a, b policy.Room) int {
			return cmp.Or(cmp.Compare(a.Group.Weight, b.Group.Weight), cmp.Compare(b.Free.Cores, a.Free.Cores))
		})
		return
	}
	nodes, tasks := job.Nodes, job.Nodes
	if job.Spec.Needs != nil {
		tasks = max(job.Spec.Needs.Tasks, nodes)
	}
	c.findRuns(rooms)
	c.sorted = c.sorted[:0]
	for len(c.runs) > 0 && (nodes > 0 || tasks > 0) {
		i := bestRun(c.runs, nodes, tasks)
		best := c.runs[i]
		if nodes <= 1 {
			putTightestFirst(best.rooms, tasks)
		}
		c.sorted = append(c.sorted, best.rooms...)
		nodes, tasks = nodes-len(best.rooms), tasks-best.tasks
		c.runs = slices.Delete(c.runs, i, i+1)
	}
	for _, r := range c.runs {
		c.sorted = append(c.sorted, r.rooms...)
	}
	copy(rooms, c.sorted)
}

func (c *consecutive) findRuns(rooms []policy.Room) {
	c.runs = c.runs[:0]
	for i, room := range rooms {
		if i == 0 || room.Node != rooms[i-1].Node+1 || room.Group.Weight != rooms[i-1].Group.Weight {
			c.runs = append(c.runs, run{rooms: rooms[i:i]})
		}
		r := &c.runs[len(c.runs)-1]
		r.rooms = r.rooms[:len(r.rooms)+1]
		r.tasks += room.Tasks
		r.cores += room.Free.Cores
	}
}

func bestRun(runs []run, nodes, tasks int) int {
	holds := func(r *run) bool { return len(r.rooms) >= nodes && r.tasks >= tasks }
	better := func(a, b *run) bool {
		switch {
		case a.rooms[0].Group.Weight != b.rooms[0].Group.Weight:
			return a.rooms[0].Group.Weight < b.rooms[0].Group.Weight
		case holds(a) != holds(b):
			return holds(a)
		case holds(a):
			return a.cores < b.cores
		}
		return a.cores > b.cores
	}
	best := 0
	for i := 1; i < len(runs); i++ {
		if better(&runs[i], &runs[best]) {
			best = i
		}
	}
	return best
}

// putTightestFirst moves to the front the room with the fewest free cores that holds
// all the tasks, if any does.
func putTightestFirst(rooms []policy.Room, tasks int) {
	tightest := -1
	for i, room := range rooms {
		if room.Tasks >= tasks && (tightest < 0 || room.Free.Cores < rooms[tightest].Free.Cores) {
			tightest = i
		}
	}
	if tightest > 0 {
		rooms[0], rooms[tightest] = rooms[tightest], rooms[0]
	}
}
