package state

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// Slurm's dependencies become conditions for the holder. That knows only the present epoch,
// so the state leaves out of them what has happened already.

// jobsOf returns those that a reference names, of the stand-in's that are not archived.
func (s *State) jobsOf(ref standin.Ref) (jobs []*job) {
	rest := s.jobs.inOrder[s.jobs.search(api.ID(ref.ID)):]
	// The tasks of an array follow each other, by ascending index.
	whole := rest[:sort.Search(len(rest), func(i int) bool {
		record := rest[i].Slurm
		return record == nil || record.Refused || record.Job.ID != ref.ID && (record.Job.Array == 0 || record.Job.Array != ref.ID)
	})]
	if ref.Tasks == nil {
		return slices.Clone(whole)
	}
	for _, task := range slices.Compact(slices.Sorted(slices.Values(ref.Tasks))) {
		i, found := slices.BinarySearchFunc(whole, task, compareTask)
		if found && whole[i].Slurm.Job.Array == ref.ID {
			jobs = append(jobs, whole[i])
		}
	}
	return jobs
}

func compareTask(j *job, task int) int { return cmp.Compare(j.Slurm.Job.Task, task) }

// checkDependencies refuses those that would have a job wait for itself.
func (s *State) checkDependencies(id api.ID, after standin.Dependencies) *standin.Refusal {
	var reached []*job
	for _, d := range after.List {
		_, known := milestones[d.Kind]
		switch {
		case !known:
			return refusal(standin.BadDependency, "", fmt.Sprintf("%q is no kind of dependency", d.Kind))
		case d.Kind == standin.Singleton:
		case d.Job.ID >= standin.FirstBackground && s.epoch.slurm.load.has(d.Job.ID):
			return refusal(standin.BadDependency, "", "a job cannot wait for one of the background load")
		case api.ID(d.Job.ID) == id:
			return errCircle
		default:
			reached = append(reached, s.jobsOf(d.Job)...)
		}
	}
	if s.Job(id) == nil {
		return nil // none waits for a new job
	}
	for seen := (seenRuns{}); len(reached) > 0; reached = reached[1:] {
		if reached[0].ID == id {
			return errCircle
		}
		for other := range seen.add(reached[0].Slurm).All {
			if j := s.jobs.open(api.ID(other)); j != nil {
				reached = append(reached, j)
			}
		}
	}
	return nil
}

// seenRuns spares a walk along dependencies what the tasks of an array have in common.
type seenRuns map[[2]standin.ID]bool

// add returns the runs of ids that a record awaits, and that have not been seen.
func (seen seenRuns) add(record *standin.Record) (unseen standin.IDs) {
	for _, run := range slices.Concat(record.Awaits...) {
		if !seen[run] {
			seen[run], unseen = true, append(unseen, run)
		}
	}
	return unseen
}

var errCircle = refusal(standin.BadDependency, "", "the job would wait for itself")

var milestones = map[standin.DependencyKind]protocol.Milestone{
	standin.After: protocol.OnStart, standin.AfterAny: protocol.OnEnd, standin.Singleton: protocol.OnEnd,
	standin.AfterOK: protocol.OnSuccess, standin.AfterCorr: protocol.OnSuccess, standin.AfterNotOK: protocol.OnFailure,
}

// awaitedBy returns the jobs of each dependency of a record, whose job or array has an id.
func (s *State) awaitedBy(record *standin.Record, id api.ID) (awaits []standin.IDs) {
	for _, d := range record.Request.After.List {
		var ids standin.IDs
		jobs := s.jobsOf(d.Job)
		if d.Kind == standin.Singleton {
			jobs = slices.DeleteFunc(slices.Clone(s.jobs.inOrder[:s.jobs.search(id)]), func(j *job) bool {
				return j.Slurm == nil || j.Ended() || j.Slurm.Job.Name != record.Job.Name
			})
		}
		for _, j := range jobs {
			ids.Add(standin.ID(j.ID))
		}
		awaits = append(awaits, ids)
	}
	return awaits
}

// correspond narrows what an array awaits to what one of its tasks does.
func (s *State) correspond(record *standin.Record, awaits []standin.IDs) []standin.IDs {
	awaits = slices.Clone(awaits)
	for i, d := range record.Request.After.List {
		if d.Kind != standin.AfterCorr || record.Job.Array == 0 {
			continue
		}
		var ids standin.IDs
		for _, run := range awaits[i] {
			jobs := s.jobs.inOrder[s.jobs.search(api.ID(run[0])):s.jobs.search(api.ID(run[1])+1)]
			at, found := slices.BinarySearchFunc(jobs, record.Job.Task, compareTask)
			if jobs[0].Slurm.Job.Array == 0 {
				ids.Add(run[0])
			} else if found {
				ids.Add(standin.ID(jobs[at].ID))
			}
		}
		awaits[i] = ids
	}
	return awaits
}

// conditionOf returns what is left of a dependency on some jobs. The tasks of an array mostly
// ask the same, so the answer is kept until the next event is over.
func (s *State) conditionOf(d standin.Dependency, ids standin.IDs) protocol.Condition {
	key := fmt.Sprint(d.Kind, d.Delay, ids)
	c, known := s.slurm.conditions[key]
	if !known {
		c = s.findCondition(d, ids)
		s.slurm.conditions[key] = c
	}
	return c
}

// findCondition takes a dependency on no jobs to be met. It notes the starts that are awaited.
func (s *State) findCondition(d standin.Dependency, ids standin.IDs) protocol.Condition {
	c, failed := protocol.Condition{On: milestones[d.Kind], Delay: d.Delay}, false
	for id := range ids.All {
		switch other := s.Job(api.ID(id)); {
		case other == nil: // the ledger has lost it
			failed = true
		case c.On == protocol.OnStart && (other.State != api.Queued || other.Slurm.Earlier != nil):
			row := &other.Slurm.Job
			c.From = max(c.From, s.timeOf(max(row.Submit, row.Start).Add(d.Delay)))
		case other.Ended():
			failed = failed || other.State != protocol.Succeeded
		default:
			c.Jobs = append(c.Jobs, other.ID.InTrace())
			if c.On == protocol.OnStart {
				s.epoch.slurm.startAwaited[other.ID] = true
			}
		}
	}
	switch {
	case c.On == protocol.OnSuccess && failed:
		return protocol.Condition{On: protocol.OnFailure}
	case c.On == protocol.OnFailure && (failed || len(ids) == 0):
		c.On = protocol.OnEnd
	}
	return c
}

// slurmHoldOf returns what the holder is to wait for, or nil.
func (s *State) slurmHoldOf(record *standin.Record) *protocol.Hold {
	r := record.Request
	hold := &protocol.Hold{
		Until: s.timeOf(max(r.Begin.At, record.Released)), Throttle: r.Throttle, Indefinitely: record.Barred,
		AnyOf: r.After.Any, Patient: !r.KillIfInvalid,
	}
	if r.Held {
		hold.Indefinitely = &protocol.Reason{Cause: protocol.HeldByUser}
	}
	if record.Job.Array != 0 {
		hold.Array = api.ID(record.Job.Array).InTrace()
	}
	if hold.Until == 0 && hold.Indefinitely == nil && hold.Array == "" && record.Awaits == nil {
		return nil
	}
	for i, ids := range record.Awaits {
		hold.Conditions = append(hold.Conditions, s.conditionOf(r.After.List[i], ids))
	}
	return hold
}

// abridge leaves out of a message's jobs the long conditions that each shares with the one before.
func abridge(jobs []protocol.Job) {
	for i := len(jobs) - 1; i > 0; i-- {
		if jobs[i].Hold == nil || jobs[i-1].Hold == nil {
			continue
		}
		own, before := jobs[i].Hold.Conditions, jobs[i-1].Hold.Conditions
		for k := range min(len(own), len(before)) {
			a, b := own[k], before[k]
			if len(a.Jobs) > 1 && a.On == b.On && a.Delay == b.Delay && a.From == b.From && slices.Equal(a.Jobs, b.Jobs) {
				own[k] = protocol.Condition{Ditto: true}
			}
		}
	}
}

// unmet returns the dependencies that a job still waits for, or that have failed it.
func (s *State) unmet(record *standin.Record) standin.Dependencies {
	after := standin.Dependencies{Any: record.Request.After.Any}
	for i, ids := range record.Awaits {
		d := record.Request.After.List[i]
		c := s.conditionOf(d, ids)
		if c.Jobs != nil || c.On == protocol.OnFailure || s.dateOf(c.From) > s.slurm.date {
			awaited := s.Job(api.ID(d.Job.ID))
			d.OnArray = d.Job.Tasks == nil && awaited != nil && awaited.Slurm != nil && awaited.Slurm.Job.Array == d.Job.ID
			after.List = append(after.List, d)
		} else if after.Any {
			return standin.Dependencies{}
		}
	}
	return after
}
