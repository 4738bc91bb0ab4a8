package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// notesOn says what a log has that the scenario's sites make nothing of.
func (s *Scenario) notesOn(w *Workload) []string {
	sites := s.sitesOf(w)
	notes := []string{noteIgnoredNeeds(w, sites), s.noteMissingEstimates(w, sites), noteIgnoredSpeed(w, sites)}
	if s.partitionsToMatch(w) != nil {
		notes = append(notes, "a job whose queue or partition the platform does not have goes to the default partition")
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func noteIgnoredNeeds(w *Workload, sites []*Site) string {
	wholeNodes := slices.ContainsFunc(sites, func(site *Site) bool { return site.Cluster == nil })
	noMemory := wholeNodes || !anyGroup(sites, func(g protocol.NodeGroup) bool { return g.Memory != 0 })
	someMemory := !noMemory && anyGroup(sites, func(g protocol.NodeGroup) bool { return g.Memory == 0 })
	if someMemory && w.Log.Memory > 0 {
		return "the platform does not say how much memory some of its nodes have, so any request for memory fits those"
	}
	var ignored []string
	add := func(what string, jobs int, isIgnored bool) {
		if jobs > 0 && isIgnored {
			ignored = append(ignored, fmt.Sprintf("%s (%s)", what, units.Count(jobs, "job")))
		}
	}
	add("memory", w.Log.Memory, noMemory)
	add("GPUs", w.Log.GPUs, wholeNodes)
	add("features", w.Log.Features, wholeNodes)
	if ignored == nil {
		return ""
	}
	return "the platform does not say what its nodes have, so these requests are ignored: " + badinput.List(ignored)
}

// anyGroup reports whether a test holds for a group of any of the sites, which all have a Cluster.
func anyGroup(sites []*Site, holds func(protocol.NodeGroup) bool) bool {
	return slices.ContainsFunc(sites, func(site *Site) bool { return slices.ContainsFunc(site.Cluster.Groups, holds) })
}

// noteMissingEstimates warns that a scheduler plans with what it could not know.
func (s *Scenario) noteMissingEstimates(w *Workload, sites []*Site) string {
	backfills := slices.ContainsFunc(sites, func(site *Site) bool { return site.Batch.Policy != "fcfs" && site.Batch.Policy != SlurmPolicy })
	planner := "backfilling"
	switch {
	case w.Log.Unestimated == 0 || w.Estimates != nil:
		return ""
	case s.Meta.Estimates && w.to == protocol.Meta:
		planner = "the metascheduler"
	case !backfills:
		return ""
	}
	number := slices.IndexFunc(s.Workloads, func(other Workload) bool { return other.Name == w.Name })
	return fmt.Sprintf("for %s without a walltime, %s goes by the true run time, which no real scheduler knows; "+
		"give them an estimate with --set 'workloads.%d.estimates={walltime: 24h, only_missing: true}'", units.Count(w.Log.Unestimated, "job"), planner, number)
}

func noteIgnoredSpeed(w *Workload, sites []*Site) string {
	hasSpeed := slices.ContainsFunc(sites, func(site *Site) bool { return site.Speed != platform.DefaultSpeed })
	if w.Log.Timed == 0 || w.Speed > 0 || !hasSpeed {
		return ""
	}
	return "its run times are the same on a site of any speed; to scale them, give the workload the speed at which they were recorded, such as speed: 10Gf"
}

// noteMisfits names, for each cause, the first job of a log that no idle site can hold.
// It reads the log again, so sites of whole nodes are left to noteTooWide.
func (s *Scenario) noteMisfits(w *Workload) error {
	if !slices.ContainsFunc(s.sitesOf(w), func(site *Site) bool { return site.Cluster != nil }) {
		s.noteTooWide(w)
		return nil
	}
	type kind struct {
		cause protocol.Cause
		name  string
	}
	const named = 5
	var kinds []kind
	firsts, counts := map[kind]string{}, map[kind]int{}
	for e, err := range s.entries(w) {
		if err != nil {
			return err
		}
		job := e.JobOf(w.Name, w.to)
		reason := refusal(s.sitesFor(&job), &job)
		if reason == nil {
			continue
		}
		k := kind{reason.Cause, reason.Name}
		if counts[k] == 0 {
			kinds = append(kinds, k)
			firsts[k] = fmt.Sprintf("%s:%d: no site can hold job %s, which will be rejected: %v", w.Log.Name, e.Line, e.Name, reason)
		}
		counts[k]++
	}
	others := 0
	for i, k := range kinds {
		switch {
		case i >= named:
			others += counts[k]
		case counts[k] > 1:
			s.Notes = append(s.Notes, fmt.Sprintf("%s (and %d more likewise)", firsts[k], counts[k]-1))
		default:
			s.Notes = append(s.Notes, firsts[k])
		}
	}
	if others > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: %s will be rejected for other causes", w.Log.Name, units.Count(others, "job")))
	}
	return nil
}

// noteTooWide warns of a log with jobs that no site has room for.
func (s *Scenario) noteTooWide(w *Workload) {
	largest := slices.MaxFunc(s.sitesOf(w), func(a, b *Site) int { return cmp.Compare(a.Computing().Len(), b.Computing().Len()) })
	room := largest.Computing().Len()
	// A malleable job may start on fewer nodes, and a user's actor may split one.
	if w.Log.Widest > room && w.Malleable == nil && len(s.Actors) == 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: its widest job needs %d nodes and the most that a site offers it is %d, so some jobs will be rejected",
			w.Log.Name, w.Log.Widest, room))
	}
}
