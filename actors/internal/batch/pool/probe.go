package pool

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A probe tries one job on many nodes. It looks at a group's features once for each
// run of its nodes, and turns most nodes down by a few comparisons.
type probe struct {
	job *policy.BatchJob
	// needs are the job's without the features, and one is the least that it takes of a node.
	needs protocol.Needs
	one   protocol.Resources
	// group is that of the last node, and whenIdle the tasks that an idle node of it holds.
	group    *protocol.NodeGroup
	whenIdle int
}

func newProbe(job *policy.BatchJob) probe {
	p := probe{job: job}
	if job.Spec.Needs != nil {
		p.needs = *job.Spec.Needs
		p.needs.Features = nil
	}
	return p
}

// most returns how many tasks a node would hold if it were idle.
func (p *probe) most(n *policy.Node) int {
	if n.Group != p.group {
		p.enter(n.Group)
	}
	if p.whenIdle == 0 || n.Down || !mayUse(p.job, n.ID) {
		return 0
	}
	return p.whenIdle
}

func (p *probe) enter(g *protocol.NodeGroup) {
	p.group, p.one = g, g.Capacity()
	p.whenIdle, _ = p.job.Spec.Needs.Fit(g, p.one)
	if !p.needs.Whole() {
		p.one = p.needs.On(1)
	}
}

// least returns what that many tasks take of the node that most was last asked about.
func (p *probe) least(tasks int) protocol.Resources {
	if tasks == 1 || p.needs.Whole() {
		return p.one
	}
	return p.needs.On(tasks)
}

// room returns the job's room on the node that most was last asked about, if it starts
// at a time within the first step of the line.
func (p *probe) room(l line, at protocol.Time) (free protocol.Resources, tasks int) {
	free, end := l[0].free, at.Add(p.job.Estimate)
	for i := 1; ; i++ {
		if exceeds(&p.one, &free) {
			return free, 0
		}
		if i == len(l) || l[i].at >= end {
			tasks, _ = p.needs.Fit(p.group, free)
			return free, tasks
		}
		free = Lesser(free, l[i].free)
	}
}

// misfits are the last jobs that did not fit. Until something is freed, no job fits that
// asks for the same and for as long. Long queues are mostly of such jobs.
type misfits struct {
	jobs [16]*policy.BatchJob
	next int
}

func (m *misfits) add(job *policy.BatchJob) {
	m.jobs[m.next] = job
	m.next = (m.next + 1) % len(m.jobs)
}

func (m *misfits) cover(job *policy.BatchJob) bool {
	return slices.ContainsFunc(m.jobs[:], func(misfit *policy.BatchJob) bool {
		return misfit != nil && misfit.Estimate <= job.Estimate && misfit.Nodes == job.Nodes &&
			misfit.Partition == job.Partition && sameNeeds(misfit.Spec.Needs, job.Spec.Needs)
	})
}

func sameNeeds(a, b *protocol.Needs) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Resources == b.Resources && a.Tasks == b.Tasks && a.TaskCores == b.TaskCores && a.MaxNodes == b.MaxNodes &&
		a.CoreMemory == b.CoreMemory && a.Exclusive == b.Exclusive && slices.Equal(a.Features, b.Features)
}
