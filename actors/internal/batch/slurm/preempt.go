package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A standing is what decides whom a job may preempt. The part that names victims is
// asked once in a decision for all the jobs of one standing.
type standing struct {
	partition *protocol.Partition
	qos       string
	priority  int
}

// victimsOf returns the running jobs that a job may preempt on its partition's nodes.
// Those of the lowest tier and QOS come first, and among them the smallest and oldest.
func (s *scheduler) victimsOf(e *entry) []*policy.BatchJob {
	if s.parts.Preempt == nil {
		return nil
	}
	key := standing{e.Partition, e.Terms.QOS, e.Spec.Priority}
	victims, known := s.victims[key]
	if known {
		return victims
	}
	for _, job := range s.parts.Preempt.Victims(s.view, e.BatchJob) {
		preempted := slices.ContainsFunc(s.plan.Preempt, func(p policy.Preemption) bool { return p.Job == job })
		if !preempted && (e.Partition == nil || job.Held.Intersect(e.Partition.Nodes) != nil) {
			victims = append(victims, job)
		}
	}
	slices.SortStableFunc(victims, func(a, b *policy.BatchJob) int {
		return cmp.Or(cmp.Compare(s.worth(a), s.worth(b)), cmp.Compare(a.Held.Len(), b.Held.Len()), cmp.Compare(a.Submit, b.Submit))
	})
	s.victims[key] = victims
	return victims
}

// worth ranks a victim by what the site preempts by.
func (s *scheduler) worth(job *policy.BatchJob) int {
	if qos, ok := s.queue.qos[job.Terms.QOS]; ok {
		return qos.Priority
	}
	if job.Partition != nil {
		return job.Partition.Tier
	}
	return job.Spec.Priority
}

// preemptFor makes room for a job that fits only without some of its victims, and returns
// its shares. A first trial drops victims in their order until the job fits. A second
// begins with the one that made it fit, and goes on by how many of the chosen nodes they
// hold, which spares small jobs that a larger one makes up for.
func (s *scheduler) preemptFor(e *entry) []protocol.Share {
	dropped, shares := s.trial(e, s.victimsOf(e))
	last := len(dropped) - 1
	order, chosen := slices.Concat(dropped[last:], dropped[:last]), pool.Held(shares)
	slices.SortStableFunc(order[1:], func(a, b *policy.BatchJob) int {
		return cmp.Compare(b.Held.Intersect(chosen).Len(), a.Held.Intersect(chosen).Len())
	})
	dropped, shares = s.trial(e, order)
	chosen = pool.Held(shares)
	for _, victim := range dropped {
		if victim.Held.Intersect(chosen) != nil {
			s.site.vacate(victim)
			s.plan.Preempt = append(s.plan.Preempt, policy.Preemption{Job: victim, For: e.BatchJob, Delay: s.settings.RequeueDelay})
		}
	}
	clear(s.victims)
	return shares
}

// trial returns the fewest of the first victims without which a job fits, and the shares
// that it would then get. It leaves the site as it was.
func (s *scheduler) trial(e *entry, victims []*policy.BatchJob) (dropped []*policy.BatchJob, shares []protocol.Share) {
	for i := range victims {
		defer s.site.without(victims[i : i+1])()
		if s.site.fitsNow(e) {
			return victims[:i+1], s.place(e, s.site.roomsNow(e))
		}
	}
	return nil, nil
}
