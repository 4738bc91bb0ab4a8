// Package slots fits the processes of a command on the workers of a real site.
//
// A real site has a node for each slot, which is a core. Policies, forecasts and KOALA
// see no more than that: to them a command of N processes with C cores each is a job
// of N times C whole nodes. The rest is here. The slots of one worker share its memory,
// GPUs and features, each process lies on one worker, and a worker may have several.
// So a policy says when a job starts, and the batch system says on which slots. If the
// free ones will not do, the batch system keeps the job until they will.
//
// A worker is a protocol.NodeGroup whose Nodes are the slots in question, and whose
// Memory and GPUs are what goes with them. Needs.Fit says whether a process fits.
package slots

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/protocol"
)

// A Portion is what a job has of one worker.
type Portion struct {
	Worker string
	Nodes  protocol.NodeSet
	protocol.Resources
}

// HasNeeds reports whether a job is a command to which not every slot is as good.
func HasNeeds(job *protocol.Job) bool { return job.Command != nil && job.Needs != nil }

// Total returns what the processes of a command need together.
func Total(job *protocol.Job) protocol.Resources {
	return protocol.Resources{}.Plus(needsOf(job).Resources, job.Nodes)
}

// Count returns how many nodes a job takes.
func Count(job *protocol.Job) int {
	if !HasNeeds(job) {
		return job.Nodes
	}
	return Total(job).Cores
}

// needsOf returns those of one process.
func needsOf(job *protocol.Job) *protocol.Needs {
	needs := new(protocol.Needs)
	if job.Needs != nil {
		needs.Resources, needs.Features = job.Needs.Resources, job.Needs.Features
	}
	needs.Cores = max(needs.Cores, 1)
	return needs
}

// Place fills the first workers with a job's processes. It returns nil if there is too
// little room.
func Place(job *protocol.Job, workers []protocol.NodeGroup) (portions []Portion) {
	needs, left := needsOf(job), job.Nodes
	for i := range workers {
		w := &workers[i]
		free := protocol.Resources{Cores: w.Nodes.Len(), Memory: w.Memory, GPUs: w.GPUs}
		var taken protocol.Resources
		for ; left > 0; left-- {
			fits, _ := needs.Fit(w, free.Plus(taken, -1))
			if fits == 0 {
				break
			}
			taken = taken.Plus(needs.Resources, 1)
		}
		if taken.Cores > 0 {
			portions = append(portions, Portion{Worker: w.Name, Nodes: w.Nodes.Lowest(taken.Cores), Resources: taken})
		}
		if left == 0 {
			return portions
		}
	}
	return nil
}

// Without returns what workers have left beside some portions. A portion takes any of
// its worker's slots, and no more of anything than there is.
func Without(workers []protocol.NodeGroup, portions []Portion) []protocol.NodeGroup {
	workers = slices.Clone(workers)
	for _, p := range portions {
		i := slices.IndexFunc(workers, func(w protocol.NodeGroup) bool { return w.Name == p.Worker })
		if i >= 0 {
			w := &workers[i]
			w.Nodes = w.Nodes.Minus(w.Nodes.Lowest(p.Cores))
			w.Memory, w.GPUs = max(w.Memory-p.Memory, 0), max(w.GPUs-p.GPUs, 0)
		}
	}
	return workers
}

// Among returns the workers that have some of the nodes, with only those slots.
func Among(workers []protocol.NodeGroup, nodes protocol.NodeSet) (among []protocol.NodeGroup) {
	for _, w := range workers {
		w.Nodes = w.Nodes.Intersect(nodes)
		if w.Nodes != nil {
			among = append(among, w)
		}
	}
	return among
}

// Lasting returns the workers that stay for long enough to run a job from now on.
func Lasting(job *protocol.Job, workers []protocol.NodeGroup, leases []protocol.Lease, now protocol.Time) []protocol.NodeGroup {
	until := lease.Need(job, now)
	return slices.DeleteFunc(slices.Clone(workers), func(w protocol.NodeGroup) bool { return lease.Lasting(w.Nodes, leases, until) == nil })
}

// Except returns the workers that are not among some.
func Except(workers []protocol.NodeGroup, some []protocol.WorkerID) []protocol.NodeGroup {
	return slices.DeleteFunc(slices.Clone(workers), func(w protocol.NodeGroup) bool { return slices.Contains(some, protocol.WorkerID(w.Name)) })
}

// Holds reports whether a capacity has room for a job from now on.
func Holds(c protocol.Capacity, job *protocol.Job, now protocol.Time) bool {
	if !HasNeeds(job) {
		return lease.Count(c, lease.Need(job, now)) >= job.Nodes
	}
	return Place(job, Lasting(job, c.Workers, c.Leases, now)) != nil
}

// FailedAt reports whether one of some workers is a site's.
func FailedAt(site string, failedOn []protocol.WorkerID) bool {
	return slices.ContainsFunc(failedOn, func(id protocol.WorkerID) bool { return id.Site() == site })
}
