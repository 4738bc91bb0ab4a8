package pool

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// lacks are the causes for which a node that suits a job may have no room for it.
var lacks = []protocol.Cause{protocol.LacksNodes, protocol.LacksCores, protocol.LacksGPUs, protocol.LacksMemory}

// WhyNot explains why a job does not fit now. It names what most of the nodes that
// suit the job lack. If enough is free at this moment, the cause is WouldDelay.
func (t *Timeline) WhyNot(job *policy.BatchJob) *protocol.Reason {
	var whenIdle, now []policy.Room
	lacking := make([]int, len(lacks))
	tasks := 0
	for i := range t.nodes {
		n, l := &t.nodes[i], t.lines[i]
		idle := RoomOn(job, n, n.Group.Capacity())
		if idle.Tasks == 0 {
			continue
		}
		whenIdle = append(whenIdle, idle)
		room := idle
		var lack protocol.Cause
		room.Tasks, lack = job.Spec.Needs.Fit(n.Group, l[l.index(t.now)].free)
		if room.Tasks > 0 {
			now, tasks = append(now, room), tasks+room.Tasks
		} else {
			lacking[slices.Index(lacks, lack)]++
		}
	}
	needed := enough(job, whenIdle)
	switch {
	case needed == nil:
		return &protocol.Reason{Cause: protocol.NodesDown}
	case enough(job, now) != nil:
		return &protocol.Reason{Cause: protocol.WouldDelay}
	}
	reason := &protocol.Reason{Cause: protocol.LacksCores, Need: int64(job.Nodes), Have: int64(len(now))}
	most := slices.Max(lacking)
	if most > 0 {
		reason.Cause = lacks[slices.Index(lacking, most)]
	}
	needsMoreNodes := len(needed) > job.Nodes && tasks < tasksOf(job)
	if len(now) >= job.Nodes || needsMoreNodes {
		// The sum may be enough on more nodes than the job allows.
		reason.Name, reason.Need, reason.Have = "tasks", int64(tasksOf(job)), int64(tasksWithin(job, now, tasks))
	}
	return reason
}

// tasksWithin returns how many tasks the largest rooms hold, on as many nodes as the
// job allows. All the rooms together hold total.
func tasksWithin(job *policy.BatchJob, rooms []policy.Room, total int) int {
	slices.SortFunc(rooms, func(a, b policy.Room) int { return b.Tasks - a.Tasks })
	for n := len(rooms); !allows(job, n); n-- {
		total -= rooms[n-1].Tasks
	}
	return total
}
