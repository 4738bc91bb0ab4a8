package scenario

import (
	"cmp"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// sitesFor returns the sites to which a batch system's job may go. There are none for
// a job of KOALA or of a user's actor, which may split it.
func (s *Scenario) sitesFor(job *protocol.Job) []*Site {
	switch {
	case job.To == protocol.Meta:
		return s.Sites
	case job.To.Role() == "batch":
		return []*Site{s.sitesByName[job.To.Name()]}
	}
	return nil
}

// shareNodes makes sites heed the needs of a job that the user wrote, also where the
// platform says nothing of their nodes.
func shareNodes(sites []*Site, job *protocol.Job) {
	if job.Needs == nil {
		return
	}
	for _, site := range sites {
		site.describeNodes()
	}
}

// checkFit looks for the scenario's own jobs that no idle site could hold. A partition
// that no site has is a slip. Any other such job is only noted, since to have it
// rejected may be the point of the run.
func (s *Scenario) checkFit() error {
	const named = 5
	s.noteIdleLimits()
	s.noteZeroBounds()
	s.noteUnstatedResources()
	misfits, noted := 0, map[*yamldoc.Node]bool{}
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if noted[j.At("")] {
			continue // the jobs of an array are alike
		}
		noted[j.At("")] = true
		sites := s.sitesFor(&j.resolved)
		if err := checkPartitions(j.At("partition"), j.Partition, sites); err != nil {
			return err
		}
		reason := refusal(sites, &j.resolved)
		if reason == nil {
			continue
		}
		misfits++
		if misfits <= named {
			s.note(j.At(""), "no site can hold job %s, which will be rejected: %v", j.At("id").Text, reason)
		}
	}
	if misfits > named {
		s.note(s.At("jobs"), "%d more jobs will be rejected likewise", misfits-named)
	}
	return nil
}

func partitionNames(sites []*Site) (names []string) {
	for _, site := range sites {
		for i := range site.Partitions {
			names = append(names, site.Partitions[i].Name)
		}
	}
	return names
}

// checkPartitions refuses a list such as "a,b", written at n, with a partition that none of the sites has.
func checkPartitions(n *yamldoc.Node, list string, sites []*Site) error {
	if list == "" {
		return nil
	}
	known := partitionNames(sites)
	if known == nil {
		return nil // the name is then only a label, which limits can select
	}
	for name := range strings.SplitSeq(list, ",") {
		if err := oneOf(n, "partition", name, known...); err != nil {
			return err
		}
	}
	return nil
}

// refusal returns why the first of the sites cannot hold a job, or nil if any can.
func refusal(sites []*Site, job *protocol.Job) (first *protocol.Reason) {
	for _, site := range sites {
		var reason *protocol.Reason
		room := site.Computing().Len()
		if site.Cluster != nil {
			_, _, reason = site.Cluster.Resolve(*job)
		} else if job.Nodes > room {
			reason = &protocol.Reason{Cause: protocol.TooFewNodes, Need: int64(job.Nodes), Have: int64(room)}
		}
		if reason == nil {
			return nil
		}
		first = cmp.Or(first, reason)
	}
	return first
}
