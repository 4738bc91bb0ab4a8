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
	notes := []string{noteIgnoredNeeds(w, sites), noteMissingGPUs(w, sites), s.noteMissingEstimates(w, sites), noteIgnoredSpeed(w, sites)}
	if s.partitionsToMatch(w) != nil {
		notes = append(notes, "a job whose queue or partition the platform does not have goes to the default partition")
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// noteMissingGPUs warns of jobs that a platform which describes its nodes must reject.
func noteMissingGPUs(w *Workload, sites []*Site) string {
	mayRunThem := slices.ContainsFunc(sites, func(site *Site) bool {
		return site.Cluster == nil || slices.ContainsFunc(site.Cluster.Groups, func(g protocol.NodeGroup) bool { return g.GPUs > 0 })
	})
	if w.Log.GPUs == 0 || mayRunThem {
		return ""
	}
	return "no node has GPUs, so the jobs that ask for them will be rejected: " + units.Count(w.Log.GPUs, "job")
}

func noteIgnoredNeeds(w *Workload, sites []*Site) string {
	wholeNodes := slices.ContainsFunc(sites, func(site *Site) bool { return site.Cluster == nil })
	noMemory := wholeNodes || slices.ContainsFunc(sites, func(site *Site) bool {
		return slices.ContainsFunc(site.Cluster.Groups, func(g protocol.NodeGroup) bool { return g.Memory == 0 })
	})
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
