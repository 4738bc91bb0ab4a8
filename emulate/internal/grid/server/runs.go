package server

import (
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// A run is one that the classifier has ordered.
type run struct {
	name  protocol.JobID
	task  api.ID
	role  string
	sites []string
	// ordered is the earliest start that the classifier is told of. A run from before
	// a restart would else seem older than what it knows of the site.
	ordered  api.Stamp
	recalled bool

	// job is set while there is one that has not been collected. Its id and
	// verdict stay.
	job     *api.Job
	id      api.ID
	verdict api.Verdict
}

func (r *run) isCopy() bool { return r.role != protocol.RoleTask && r.role != protocol.RoleRedo }

func taskID(name protocol.JobID) api.ID {
	_, number := name.Split()
	id, _ := api.ParseID(number) // the name is ours
	return id
}

func (a *application) order(j *protocol.Job, sites []string) {
	r := &run{name: j.ID, task: taskID(j.Task.ID), role: j.Profile, sites: sites, ordered: api.Now()}
	a.runs[r.name], a.open = r, append(a.open, r)
}

// collectRuns sees to the runs that are ordered, and returns the outcomes of those that are over.
func (g *grid) collectRuns(a *application) (outcomes []protocol.Outcome) {
	a.open = slices.DeleteFunc(a.open, func(r *run) bool {
		g.tend(a, r)
		if r.job != nil && !r.job.Ended() {
			return false
		}
		outcomes = append(outcomes, r.finish())
		return true
	})
	return outcomes
}

// tend gives a run a job that can start, or takes it away if the run is not wanted.
func (g *grid) tend(a *application, r *run) {
	if r.job != nil && r.job.Ended() {
		return
	}
	task := a.tasks[r.task.InTrace()] // nil once it is forgotten
	stranded := !a.hasAny(r.sites) && (r.job == nil || r.job.State == api.Queued)
	if r.recalled || task == nil || task.State == protocol.Killed || stranded && r.isCopy() {
		if r.job != nil && r.job.Verdict == nil {
			g.cancel(r.job, time.Now())
		}
		return
	}
	// An audited task is sent to one site, and any other of the class will do.
	if i := slices.IndexFunc(a.classes, func(c protocol.Class) bool {
		return stranded && slices.Contains(c.Sites, r.sites[0]) && a.hasAny(c.Sites)
	}); i >= 0 {
		if r.job != nil {
			g.conclude(r.job, api.Verdict{State: protocol.Killed, Reason: "its site has no workers left", ExitCode: api.ExitOther})
		}
		r.job, r.sites = nil, a.classes[i].Sites
	}
	if r.job == nil {
		if r.job = g.earlierRun(a, r); r.job == nil {
			r.job = g.newRun(task, r)
		}
	}
}

func (a *application) hasAny(sites []string) bool {
	return slices.ContainsFunc(a.told, func(s protocol.SiteInfo) bool { return slices.Contains(sites, s.Name) })
}

// earlierRun takes a job from before a restart that can stand for a run, if there is one.
func (g *grid) earlierRun(a *application, r *run) *api.Job {
	jobs := g.studies.earlier[r.task]
	i := slices.IndexFunc(jobs, func(j *api.Job) bool {
		if j.State == api.Queued {
			return slices.Equal(j.Spec.Command.Sites, r.sites)
		}
		site, _ := siteNamed(a.told, j.Site)
		changed := slices.ContainsFunc(j.Parts, func(p api.Part) bool { return p.Fingerprint != site.Fingerprint })
		// One that is running may yet be queued again, for any of its sites.
		wider := !j.Ended() && slices.ContainsFunc(j.Spec.Command.Sites, func(s string) bool { return !slices.Contains(r.sites, s) })
		return slices.Contains(r.sites, j.Site) && j.State != protocol.Killed && !changed && !wider
	})
	if i < 0 {
		return nil
	}
	j := jobs[i]
	g.studies.earlier[r.task] = slices.Delete(jobs, i, i+1)
	return j
}

func (g *grid) newRun(task *api.Job, r *run) *api.Job {
	b := &g.book
	b.lastID++
	j := &api.Job{
		ID: b.lastID, Batch: task.Batch, Request: task.Request, State: api.Queued, Submitted: api.Now(),
		Study: task.Study, Task: task.ID, Role: r.role, Rules: b.studies[task.Study].Plan.Rules,
	}
	command := *task.Spec.Command
	command.Sites, j.Spec.Command = r.sites, &command
	if len(r.sites) == 1 {
		j.Spec.To = protocol.BatchAddress(r.sites[0])
	}
	b.jobs[j.ID] = j
	b.touch(j)
	if !task.Ended() {
		task.Runs = append(task.Runs, j.ID)
		b.touch(task)
	}
	g.door.wait(j)
	g.events.add(j.ID, "submitted, as a run of job "+task.ID.String()+" on "+strings.Join(r.sites, " or "))
	return j
}

// finish lets go of the run's job, and says what the classifier may learn from it.
func (r *run) finish() protocol.Outcome {
	j := r.job
	r.job, r.verdict = nil, cancelled
	o := protocol.Outcome{Job: r.name, State: protocol.Killed, Finish: protocol.Time(api.Now())}
	if j == nil {
		return o
	}
	r.id, r.verdict = j.ID, api.Verdict{State: j.State, Reason: j.Reason, ExitCode: j.ExitCode}
	if j.Site != "" {
		o.Attempts, o.Start, o.Spans = 1, protocol.Time(max(j.Started, r.ordered)), []protocol.Span{{Site: j.Site}}
	}
	if j.State == protocol.Succeeded {
		var digests []string
		for _, part := range j.Parts {
			digests = append(digests, part.Result.Digest)
		}
		if o.Result = strings.Join(digests, ","); slices.Contains(digests, "") {
			o.Result = ""
			r.verdict = api.Verdict{State: protocol.Failed, Reason: "its worker did not compare its outputs; is its release older?", ExitCode: api.ExitOther}
		}
	}
	o.State = r.verdict.State
	return o
}
