package state

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// Slurm's dependencies become conditions for the holder. That knows only the present epoch,
// so the state leaves out of them what has happened already.

// jobsOf returns those that a reference names, of the stand-in's that are not archived.
func (s *State) jobsOf(ref standin.Ref) (jobs []*job) {
	for _, j := range s.jobs.inOrder[s.jobs.search(api.ID(ref.ID)):] {
		if j.Slurm == nil || j.Slurm.Refused {
			break
		}
		row := &j.Slurm.Job
		if row.ID != ref.ID && (row.Array == 0 || row.Array != ref.ID) {
			break
		}
		if ref.Tasks == nil || row.Array == ref.ID && slices.Contains(ref.Tasks, row.Task) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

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
	for seen := map[standin.ID]bool{}; len(reached) > 0; reached = reached[1:] {
		if reached[0].ID == id {
			return errCircle
		}
		for _, other := range slices.Concat(reached[0].Slurm.Awaits...) {
			if j := s.jobs.open(api.ID(other)); j != nil && !seen[other] {
				seen[other], reached = true, append(reached, j)
			}
		}
	}
	return nil
}

var errCircle = refusal(standin.BadDependency, "", "the job would wait for itself")

var milestones = map[standin.DependencyKind]protocol.Milestone{
	standin.After: protocol.OnStart, standin.AfterAny: protocol.OnEnd, standin.Singleton: protocol.OnEnd,
	standin.AfterOK: protocol.OnSuccess, standin.AfterCorr: protocol.OnSuccess, standin.AfterNotOK: protocol.OnFailure,
}

// awaitedBy returns the jobs of each dependency of a record, whose job or array has an id.
func (s *State) awaitedBy(record *standin.Record, id api.ID) (awaits [][]standin.ID) {
	for _, d := range record.Request.After.List {
		var ids []standin.ID
		jobs := s.jobsOf(d.Job)
		if d.Kind == standin.Singleton {
			jobs = slices.DeleteFunc(slices.Clone(s.jobs.inOrder[:s.jobs.search(id)]), func(j *job) bool {
				return j.Slurm == nil || j.Ended() || j.Slurm.Job.Name != record.Job.Name
			})
		}
		for _, j := range jobs {
			ids = append(ids, standin.ID(j.ID))
		}
		awaits = append(awaits, ids)
	}
	return awaits
}

// correspond narrows what an array awaits to what one of its tasks does.
func (s *State) correspond(record *standin.Record, awaits [][]standin.ID) [][]standin.ID {
	awaits = slices.Clone(awaits)
	for i, d := range record.Request.After.List {
		if d.Kind != standin.AfterCorr || record.Job.Array == 0 {
			continue
		}
		awaits[i] = slices.DeleteFunc(slices.Clone(awaits[i]), func(id standin.ID) bool {
			other := &s.Job(api.ID(id)).Slurm.Job
			return other.Array != 0 && other.Task != record.Job.Task
		})
	}
	return awaits
}

// conditionOf returns what is left of a dependency on some jobs. One on none is met.
func (s *State) conditionOf(d standin.Dependency, ids []standin.ID) protocol.Condition {
	c, failed := protocol.Condition{On: milestones[d.Kind], Delay: d.Delay}, false
	for _, id := range ids {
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

// slurmHoldOf returns what the holder is to wait for, or nil. It notes the starts among that.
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
		c := s.conditionOf(r.After.List[i], ids)
		hold.Conditions = append(hold.Conditions, c)
		for j := 0; c.On == protocol.OnStart && j < len(ids); j++ {
			s.epoch.slurm.startAwaited[api.ID(ids[j])] = true
		}
	}
	return hold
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
