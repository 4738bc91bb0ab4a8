package meta

import (
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A forecast goes by durations, and that of a command is a guess. So tasks are moved
// from a real site at which they wait to one that has nothing to do.

func (s *site) hasSpareNodes() bool { return s.Real && s.load != nil && s.load.Spare.Nodes > 0 }
func (s *site) hasQueue() bool      { return s.Real && s.load != nil && s.load.Queued }

func (m *meta) couldRebalance() bool {
	return m.unbalanced && slices.ContainsFunc(m.sites, (*site).hasSpareNodes) && slices.ContainsFunc(m.sites, (*site).hasQueue)
}

// rebalance asks each site with a queue for tasks that fit each other's spare nodes.
// If several answer, the surplus waits at the site that was idle.
func (m *meta) rebalance(ctx actors.Context) {
	if !m.couldRebalance() {
		return
	}
	m.unbalanced = false
	for _, idle := range m.sites {
		for _, busy := range m.sites {
			if idle != busy && idle.hasSpareNodes() && busy.hasQueue() {
				ctx.Send(busy.batch, &protocol.Recall{For: idle.Name, Spare: idle.load.Spare})
			}
		}
	}
}

// takeBack sends recalled tasks to the site that they were recalled for, and places
// any others again.
func (m *meta) takeBack(ctx actors.Context, msg *protocol.Returned) {
	moved := &protocol.Submit{Why: "it had idle nodes while the job waited at another"}
	for i := range msg.Jobs {
		task := &msg.Jobs[i]
		switch {
		case m.cancellations.has(task.ID):
			end(ctx, task, protocol.Killed, whyCancelled)
		case msg.For != "":
			moved.Jobs = append(moved.Jobs, *task)
		default:
			m.tasks = append(m.tasks, task)
			ctx.Settle(actors.GridLevel)
		}
	}
	if moved.Jobs != nil {
		ctx.Send(protocol.BatchAddress(msg.For), moved)
	}
}

// cancellations remembers those that were passed on to the sites, because a task may
// be on its way back just then.
type cancellations struct {
	at      map[protocol.JobID]protocol.Time
	sweepAt int
}

// crossingTime is far longer than a message takes to a site and back.
const crossingTime = protocol.Day

func (c *cancellations) add(now protocol.Time, id protocol.JobID) {
	if c.at == nil {
		c.at = map[protocol.JobID]protocol.Time{}
	}
	if len(c.at) >= c.sweepAt {
		maps.DeleteFunc(c.at, func(_ protocol.JobID, at protocol.Time) bool { return now.Sub(at) > crossingTime })
		c.sweepAt = 2*len(c.at) + 16
	}
	c.at[id] = now
}

func (c *cancellations) has(id protocol.JobID) bool {
	_, cancelled := c.at[id]
	return cancelled
}

// stranded holds tasks in their order, and finds one by its id.
type stranded struct {
	order []protocol.JobID
	tasks map[protocol.JobID]*protocol.Job
	// drained has those that were stranded before their present try.
	drained map[protocol.JobID]*protocol.Job
}

// add reports whether the task was stranded before this try, too.
func (s *stranded) add(task *protocol.Job) (again bool) {
	if s.tasks == nil {
		s.tasks = map[protocol.JobID]*protocol.Job{}
	}
	s.order, s.tasks[task.ID] = append(s.order, task.ID), task
	return s.drained[task.ID] != nil
}

// remove returns the task with an id, or nil.
func (s *stranded) remove(id protocol.JobID) *protocol.Job {
	task := s.tasks[id]
	delete(s.tasks, id)
	return task
}

func (s *stranded) list() (tasks []*protocol.Job) {
	for _, id := range s.order {
		if task := s.tasks[id]; task != nil {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// drain takes out all tasks, for another try.
func (s *stranded) drain() []*protocol.Job {
	tasks := s.list()
	if tasks != nil {
		*s = stranded{drained: s.tasks}
	}
	return tasks
}

func (s *stranded) forgetDrained() { s.drained = nil }
