package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A standing is what decides whom a job may preempt. The part that names victims is
// asked once in a pass for all the jobs of one standing.
type standing struct {
	partition *protocol.Partition
	qos       string
	priority  int
}

// A prospect is the site as the jobs of one standing see it: without their victims.
type prospect struct {
	standing
	victims []*policy.BatchJob
	site    *site
}

func (s *scheduler) prospectOf(e *entry) prospect {
	if s.parts.Preempt == nil {
		return prospect{site: &s.site}
	}
	p := prospect{standing: standing{e.Partition, e.Terms.QOS, e.Spec.Priority}, site: &s.site}
	for _, known := range s.prospects {
		if known.standing == p.standing {
			return known
		}
	}
	p.victims = s.victimsOf(e)
	if p.victims != nil {
		p.site = s.site.without(p.victims)
	}
	s.prospects = append(s.prospects, p)
	return p
}

// victimsOf returns the running jobs that a job may preempt on its partition's nodes.
// Those of the lowest tier and QOS come first, and among them the smallest and oldest.
func (s *scheduler) victimsOf(e *entry) (victims []*policy.BatchJob) {
	for _, job := range s.parts.Preempt.Victims(s.view, e.BatchJob) {
		preempted := slices.ContainsFunc(s.plan.Preempt, func(p policy.Preemption) bool { return p.Job == job })
		if !job.Claimed && !preempted && (e.Partition == nil || job.Held.Intersect(e.Partition.Nodes) != nil) {
			victims = append(victims, job)
		}
	}
	slices.SortStableFunc(victims, func(a, b *policy.BatchJob) int {
		return cmp.Or(cmp.Compare(s.worth(a), s.worth(b)), cmp.Compare(a.Held.Len(), b.Held.Len()), cmp.Compare(a.Submit, b.Submit))
	})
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
	dropped, shares := s.trial(e, s.prospectOf(e).victims)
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
	s.prospects = nil
	return shares
}

// trial returns the fewest of the first victims without which a job fits, and the shares
// that it would then get.
func (s *scheduler) trial(e *entry, victims []*policy.BatchJob) (dropped []*policy.BatchJob, shares []protocol.Share) {
	site := s.site.without(nil)
	for i, victim := range victims {
		site.vacate(victim)
		if site.fitsNow(e) {
			return victims[:i+1], s.place(e, site.roomsNow(e))
		}
	}
	return nil, nil
}
