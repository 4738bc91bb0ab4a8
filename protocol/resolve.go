package protocol

import (
	"cmp"
	"slices"
	"strings"
)

// Resolve returns the job as the site would run it, with the name and the defaults
// of its partition, and that partition, which is nil if the job may use all nodes.
// If the job could not run even on the idle site, Resolve returns the reason too.
// Of several partitions, as in "a,b", a job gets the first that can hold it.
func (c *Cluster) Resolve(job Job) (resolved Job, p *Partition, refusal *Reason) {
	var names string
	if job.Terms != nil {
		names = job.Terms.Partition
	}
	for name := range strings.SplitSeq(names, ",") {
		resolved, p, refusal = c.resolveIn(job, name)
		if refusal == nil {
			break
		}
	}
	return resolved, p, refusal
}

func (c *Cluster) resolveIn(job Job, name string) (Job, *Partition, *Reason) {
	i := slices.IndexFunc(c.Partitions, func(p Partition) bool { return p.Name == name || p.Default && name == "" })
	if i < 0 && name != "" && len(c.Partitions) > 0 {
		return job, nil, &Reason{Cause: UnknownPartition, Name: name}
	}
	var p *Partition
	if i >= 0 {
		p = &c.Partitions[i]
	}
	if job.Needs != nil && job.Needs.Avoid != nil {
		p = c.narrow(p, job.Needs.Avoid)
	}
	if p == nil {
		return job, nil, c.misfit(&job, nil)
	}
	var terms Terms
	if job.Terms != nil {
		terms = *job.Terms
	}
	terms.Partition = p.Name
	job.Terms, job.Needs = &terms, p.complete(job.Needs)
	job.Walltime = cmp.Or(job.Walltime, p.DefaultTime)
	if p.Cut && p.MaxTime > 0 {
		job.Walltime = min(job.Walltime, p.MaxTime)
	}
	if job.Needs != nil && job.Needs.Tasks >= p.MinNodes {
		job.Nodes = max(job.Nodes, p.MinNodes)
	}
	return job, p, cmp.Or(p.refusal(&job), c.misfit(&job, p))
}

// narrow returns a copy of a partition without some nodes. Nil stands for all nodes.
func (c *Cluster) narrow(p *Partition, avoid NodeSet) *Partition {
	var narrower Partition
	if p != nil {
		narrower = *p
	} else {
		for i := range c.Groups {
			narrower.Nodes = narrower.Nodes.Union(c.Groups[i].Nodes)
		}
	}
	narrower.Nodes = narrower.Nodes.Minus(avoid)
	return &narrower
}

// refusal returns the rule of the partition that the job breaks, or nil.
func (p *Partition) refusal(job *Job) *Reason {
	barred := func(allowed []string, name string) bool {
		return len(allowed) > 0 && name != "" && !slices.Contains(allowed, name)
	}
	name := "partition " + p.Name
	switch {
	case p.MaxTime > 0 && job.Walltime > p.MaxTime:
		return &Reason{Cause: OverTime, Name: name, Need: int64(job.Walltime), Have: int64(p.MaxTime)}
	case p.MaxNodes > 0 && job.Nodes > p.MaxNodes:
		return &Reason{Cause: OverNodes, Name: name, Need: int64(job.Nodes), Have: int64(p.MaxNodes)}
	case job.Nodes < p.MinNodes:
		return &Reason{Cause: UnderNodes, Name: name, Need: int64(job.Nodes), Have: int64(p.MinNodes)}
	case barred(p.AllowAccounts, job.Terms.Account):
		return &Reason{Cause: Barred, Name: "account " + job.Terms.Account + " from " + name}
	case barred(p.AllowQOS, job.Terms.QOS):
		return &Reason{Cause: Barred, Name: "QOS " + job.Terms.QOS + " from " + name}
	}
	return nil
}

// complete returns the needs with the partition's defaults.
func (p *Partition) complete(asked *Needs) *Needs {
	if asked == nil || asked.Cores == 0 && asked.Tasks == 0 {
		return asked
	}
	needs := *asked
	needs.Exclusive = needs.Exclusive || p.Exclusive
	if p.MaxNodes > 0 && (needs.MaxNodes == 0 || needs.MaxNodes > p.MaxNodes) {
		needs.MaxNodes = p.MaxNodes
	}
	if needs.Memory == 0 && needs.CoreMemory == 0 {
		needs.Memory, needs.CoreMemory = p.DefaultMemory, p.DefaultCoreMemory
	}
	return &needs
}

// misfit returns why the idle nodes of a partition cannot hold the job, or nil.
func (c *Cluster) misfit(job *Job, p *Partition) *Reason {
	type room struct{ nodes, tasks int }
	var rooms []room
	reason := Reason{Cause: TooFewNodes, Need: int64(job.Nodes)}
	for i := range c.Groups {
		g := &c.Groups[i]
		nodes := g.Nodes
		if p != nil {
			nodes = nodes.Intersect(p.Nodes)
		}
		tasks, lacks := job.Needs.Fit(g, g.Capacity())
		if tasks > 0 {
			rooms = append(rooms, room{nodes.Len(), tasks})
			reason.Have += int64(nodes.Len())
		} else if nodes != nil {
			reason.Name = string(lacks)
		}
	}
	if reason.Have < reason.Need {
		return &reason
	}
	if job.Needs == nil || job.Needs.Tasks == 0 {
		return nil
	}
	slices.SortFunc(rooms, func(a, b room) int { return cmp.Compare(b.tasks, a.tasks) })
	nodesLeft, tasks := cmp.Or(job.Needs.MaxNodes, job.Needs.Tasks), 0
	for _, r := range rooms {
		nodes := min(r.nodes, nodesLeft)
		tasks += nodes * r.tasks
		nodesLeft -= nodes
	}
	if tasks < job.Needs.Tasks {
		return &Reason{Cause: TooManyTasks, Need: int64(job.Needs.Tasks), Have: int64(tasks)}
	}
	return nil
}
