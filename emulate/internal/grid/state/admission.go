package state

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// defaultPlan is what a command with no walltime is planned with.
	defaultPlan = protocol.Hour
	// jobsPerMessage bounds a Submit, and jobsPerInstant all of one instant. A flood of
	// jobs thus takes a few microseconds to arrive, and no round holds it all.
	jobsPerMessage = 512
	jobsPerInstant = 8192
)

// admit has a queued job submitted to its scheduler. All are, at once, but for those
// that no actor could be given yet.
func (s *State) admit(j *job) {
	e := s.epoch
	s.ready.Dirty = true
	switch {
	case !s.hasScheduler(j.Job): // it was submitted under another scenario, which may come back
	case j.Real() && dueTime(j.Job) > s.now:
		i, _ := slices.BinarySearchFunc(e.delayed, j, func(a, b *job) int {
			return cmp.Or(cmp.Compare(dueTime(a.Job), dueTime(b.Job)), cmp.Compare(a.ID, b.ID))
		})
		e.delayed = slices.Insert(e.delayed, i, j)
	case s.strikes[j.ID] > 0:
		e.suspects = append(e.suspects, j)
	default:
		e.arrivals = append(e.arrivals, j)
	}
}

// hasScheduler reports whether there is an actor to submit a job to, or can be.
func (s *State) hasScheduler(j *api.Job) bool {
	if j.Slurm != nil {
		return s.siteOf(j.Slurm) != nil
	}
	return j.Real() && j.Spec.To.Role() == "batch" || s.cast[j.Spec.To] != nil
}

// dueTime returns when a command's delay is over. Like its walltime, that goes by
// the wall clock.
func dueTime(j *api.Job) api.Stamp { return j.Submitted + api.Stamp(j.Spec.Submit) }

func (s *State) admitDelayed() {
	e := s.epoch
	for len(e.delayed) > 0 && dueTime(e.delayed[0].Job) <= s.now {
		j := e.delayed[0]
		e.delayed = e.delayed[1:]
		s.admit(j)
	}
}

// submitArrivals gives the jobs that have come to their schedulers. If there are
// none, a suspect may have the instant to itself.
func (s *State) submitArrivals() {
	e := s.epoch
	if len(e.arrivals) == 0 {
		e.arrivals = s.takeSuspect()
	}
	if len(e.arrivals) > jobsPerInstant && !e.flooded { // none may lose its turn to an earlier instant
		slices.SortStableFunc(e.arrivals, func(a, b *job) int { return cmp.Compare(b.Spec.Priority, a.Spec.Priority) })
	}
	arriving := e.arrivals[:min(len(e.arrivals), jobsPerInstant)]
	e.arrivals = e.arrivals[len(arriving):]
	e.flooded = len(e.arrivals) > 0
	var last *protocol.Submit
	var lastTo protocol.Address
	for _, j := range arriving {
		if j.Ended() || j.Slurm != nil && j.arrival != 0 { // it may have ended, and been brought back
			continue
		}
		spec := s.specOf(j.Job)
		spec.Submit = e.instant
		if j.Attempt == 0 && !j.Real() {
			spec.Submit = e.instant.Add(protocol.Duration(j.Spec.Submit))
		}
		j.arrival = spec.Submit
		to, at := spec.To, spec.Submit
		if j.Held() { // the holder must have it before it hears of any end, and keeps it until its time
			s.ensure(protocol.Holder, &protocol.HolderConfig{})
			to, at, spec.Hold = protocol.Holder, e.instant, s.holdOf(j)
		}
		if j.Slurm != nil {
			to = protocol.Holder
		}
		// Jobs that arrive together share a message.
		if lastTo != to || len(last.Jobs) == jobsPerMessage || last.Jobs[0].To != spec.To || last.Jobs[0].Submit != spec.Submit {
			s.prepareScheduler(j.Job)
			last, lastTo = &protocol.Submit{}, to
			e.inputs = append(e.inputs, Input{At: at, From: protocol.Users, To: to, Message: last})
		}
		last.Jobs = append(last.Jobs, spec)
	}
}

// Flooded reports whether so many jobs have come that some are still to be submitted.
func (s *State) Flooded() bool { return s.epoch.flooded }

// prepareScheduler spawns the actors of a real site that a job names before any of
// its workers has come.
func (s *State) prepareScheduler(j *api.Job) {
	if j.Real() && j.Spec.To.Role() == "batch" {
		s.spawnSite(j.Spec.To.Name())
	}
}

// specOf returns a job as the actors are to see it: with what it has been through,
// in virtual time, and without its environment, which may be secret.
func (s *State) specOf(j *api.Job) protocol.Job {
	spec := j.Spec
	spec.ID, spec.Submit = j.ID.InTrace(), 0
	if j.Slurm != nil {
		return s.slurmSpecOf(j, spec)
	}
	if !j.Real() {
		return spec
	}
	c := j.Spec.Command
	spec.Command = &protocol.Command{Args: c.Args, Outputs: c.Outputs, Sites: c.Sites, MPI: c.MPI, Image: c.Image, Stored: storedInputs(j)}
	spec.Needs = needsOf(j)
	spec.Runtime = s.epoch.virtual(cmp.Or(spec.Runtime, spec.Walltime, defaultPlan))
	spec.Walltime = s.epoch.virtual(spec.Walltime)
	if j.Attempt > 0 {
		spec.Past = &protocol.Past{Attempts: j.Attempt, Setbacks: protocol.Setbacks{Failures: j.Failures, Losses: j.Losses, FailedOn: j.FailedOn}}
	}
	return spec
}

// withdraw has the actors give up a job that has ended here.
func (s *State) withdraw(name protocol.JobID) {
	s.epoch.unwanted = append(s.epoch.unwanted, name)
	s.ready.Dirty = true
}

// cancelUnwanted sends each cancellation to the scheduler that has the job. One that
// is on its way to a scheduler is withdrawn again when it gets there.
func (s *State) cancelUnwanted() {
	e := s.epoch
	sent := map[protocol.JobID]bool{}
	for _, name := range e.unwanted {
		if tracked := e.tracker.Job(name); tracked != nil && !sent[name] {
			sent[name] = true
			s.tell(protocol.Users, tracked.At, &protocol.Cancel{Job: name})
		}
	}
	e.unwanted = nil
}

// reportExit tells the actors how an attempt has ended.
func (s *State) reportExit(j *job, v api.Verdict) {
	exit := protocol.Exit{Job: j.name(), Attempt: j.Attempt, State: v.State, Reason: v.Reason, Worker: v.Worker}
	if v.State == protocol.Succeeded {
		exit.Result = digestOf(j.Job)
	}
	if j.outlived {
		s.reportOutlived(j, exit)
		return
	}
	exit.Attempt = j.launch.attempt
	for _, site := range j.launch.sites {
		s.tell(protocol.Workers, site, &protocol.Done{Exits: []protocol.Exit{exit}})
	}
	j.launch = nil
}

// reportOutlived hands the end of an earlier epoch's attempt to the site of its first
// process, with the whole job, which may have to be submitted again.
func (s *State) reportOutlived(j *job, exit protocol.Exit) {
	site, spec := j.Parts[0].Site, s.specOf(j.Job)
	if j.Task != 0 {
		spec.To, spec.Owner = protocol.BatchAddress(site), s.ownerOfEarlierRun(j)
	}
	j.outlived = false
	s.spawnSite(site)
	s.tell(protocol.Workers, protocol.SiteAddress(site), &protocol.Outlived{Job: spec, Exit: exit})
}
