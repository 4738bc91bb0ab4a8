package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// The sentences about the steps of any job's life, from its submission to its end.

func (x *explainer) page(m *protocol.Page) {
	for i := range m.Jobs {
		if x.is(m.Jobs[i].ID) {
			x.planned = &m.Jobs[i]
		}
	}
}

// open makes a job that has entered the actors the story's own.
func (x *explainer) open(job *jobstate.Job) {
	if x.job == nil || x.unannounced {
		x.epochs++
	}
	x.job, x.outcome, x.runsOn = job, nil, ""
	if job.Past != nil {
		x.starts = max(x.starts, job.Past.Attempts)
	}
}

func (x *explainer) submitted(e *jobstate.Event) {
	known, ended, newEpoch := x.job != nil, x.outcome != nil, x.unannounced
	x.open(e.Job)
	x.dependencies = dependenciesOf(e.Job.Hold)
	to := scheduler(e.To)
	switch {
	case !known && e.To == protocol.Holder && e.Job.Hold == nil:
		x.say("It asked for %s%s, and was submitted to %s by way of %s.", request(e.Job.Job), terms(e.Job.Terms), scheduler(e.Job.To), to)
	case !known && e.To == protocol.Holder:
		x.say("It asked for %s%s, and was held before it could go to %s.", request(e.Job.Job), terms(e.Job.Terms), scheduler(e.Job.To))
	case !known:
		x.say("It asked for %s%s, and was submitted to %s%s.", request(e.Job.Job), terms(e.Job.Terms), to, because(e.Why))
	case newEpoch && !ended:
		x.say("It was still open, and was handed to %s again%s.", to, because(e.Why))
	default:
		x.say("It was submitted to %s again%s.", to, because(e.Why))
	}
	if !known && x.starts > 0 {
		x.say("It had been started %s before this trace began.", times(x.starts))
	}
	x.sayClass(e)
	x.enqueue()
}

func (x *explainer) outlived(e *jobstate.Event) {
	x.open(e.Job)
	x.starts = max(x.starts, 1)
	x.noteSites(e.Site)
	x.say("The attempt that it had begun on site %s in an earlier epoch came to its end%s.", e.Site, because(e.Exit.Reason))
}

func (x *explainer) sent(e *jobstate.Event) {
	x.dequeue()
	if e.From == protocol.Holder {
		x.sayLastDependency()
	}
	switch {
	case e.From == protocol.Holder && e.Job.Submit == x.now && e.Job.Hold != nil:
		x.say("It was let go at once, and went to %s.", scheduler(e.To))
	case e.From == protocol.Holder && e.Job.Submit == x.now:
		x.say("Nothing held it, and it went to %s.", scheduler(e.To))
	case e.From == protocol.Holder:
		x.say("After %s nothing held it any more, and it went to %s.", since(e.Job.Submit, x.now), scheduler(e.To))
	case scheduler(e.From) == scheduler(e.To):
		x.say("It went back to the queue of %s%s.", scheduler(e.To), because(e.Why))
	default:
		expected := ""
		if e.Expected != protocol.Never {
			expected = fmt.Sprintf(" It was expected to end there %s later, at %s.", since(x.now, e.Expected), x.at(e.Expected))
		}
		x.say("It was sent to %s by %s%s.%s", scheduler(e.To), scheduler(e.From), because(e.Why), expected)
	}
	x.sayClass(e)
	x.enqueue()
}

func (x *explainer) started(e *jobstate.Event) {
	x.starts = max(x.starts+1, e.Job.Attempt)
	x.noteSites(e.Job.Sites()...)
	lead := "It started"
	if x.stay != nil && x.stay.since < x.now {
		lead = fmt.Sprintf("After %s in the queue it started", since(x.stay.since, x.now))
	}
	if x.starts > 1 {
		lead += " again"
	}
	x.stay.forgetStartsOf(x.message)
	x.dequeue()
	if e.Run == nil {
		x.runsOn = x.sizes(e.Sizes)
		x.say("%s on %s.", lead, x.runsOn)
		return
	}
	x.runsOn = "site " + e.Site
	where := nodes(e.Nodes)
	if cores := sharedCores(e.Job); cores > 0 {
		where = units.Count(cores, "core") + " of " + where
	}
	x.say("%s on %s of site %s%s.%s%s", lead, where, e.Site, because(e.Why), x.freedBy(e.Site, e.Nodes), priority(e.Run.Score))
}

func (x *explainer) noteSites(sites ...string) {
	for _, site := range sites {
		if !slices.Contains(x.ranOn, site) {
			x.ranOn = append(x.ranOn, site)
		}
	}
}

func (x *explainer) launched(e *jobstate.Event) {
	hosts := ""
	if e.Launch.Hosts != nil {
		hosts = ", on " + join(e.Launch.Hosts)
	}
	x.say("Its command was handed to the workers of site %s%s.", e.Site, hosts)
}

func (x *explainer) killed(e *jobstate.Event) {
	x.say("Its run on site %s was stopped%s.", e.Site, because(e.Why))
	x.runsOn = ""
	x.enqueue() // if it has no retry left, its outcome follows at once
}

func (x *explainer) requeued(e *jobstate.Event) {
	if e.To == protocol.Koala {
		x.say("It went back to KOALA's queue%s.", because(e.Why))
	} else {
		x.say("It was queued again%s.", because(e.Why))
	}
	x.runsOn = ""
	x.enqueue()
}

func (x *explainer) returned(e *jobstate.Event) {
	why := because(e.Why)
	if x.hasJustSaid(why + ".") {
		why = "" // it is the reason for the retry
	}
	x.dequeue()
	x.runsOn = ""
	x.say("Site %s gave it back to %s%s.", e.Site, scheduler(e.To), why)
}

func (x *explainer) cancel(m *protocol.Cancel) {
	// A grid scheduler passes the request on to each of its sites.
	const asked = "Its user asked to cancel it."
	switch from := x.message.From; {
	case (from.Role() == "source" || from.Outside()) && !x.hasJustSaid(" asked to cancel it."):
		x.sayOf(m.Job, asked)
	case scheduler(from) == "the classifier":
		x.withdrawn(m)
	}
}

func (x *explainer) requested(m *protocol.Requested) {
	for _, job := range m.Jobs {
		x.sayOf(job, "A user, %s, asked to %s it.", m.By, m.Action)
	}
}

func (x *explainer) ended(e *jobstate.Event) {
	x.dequeue()
	x.outcome, x.runsOn = e.Outcome, ""
	clear(x.ceded)
	x.say("It %s.", verdict(e.Outcome))
}

// summary completes the sentence that begins with the job's name.
func (x *explainer) summary() string {
	switch {
	case x.array != nil:
		return x.summaryOfArray()
	case x.outcome != nil:
		return x.summaryOfEnded(x.outcome)
	case x.job == nil && len(x.runs) > 0:
		return "is a task, for which the classifier submitted " + units.Count(len(x.runs), "job")
	case x.job == nil && x.planned != nil:
		return fmt.Sprintf("was to be submitted at %s, and the trace ends at %s", x.at(x.planned.Submit), x.at(x.now))
	case x.job == nil && len(x.story.Events) > 0:
		return "is a task, for which the classifier has submitted no job where the trace ends, at " + x.at(x.now)
	case x.job == nil:
		return "was never submitted"
	case x.unannounced && x.runsOn != "":
		return fmt.Sprintf("had not ended when its epoch did, and may still be running on %s; `gridstage jobs` knows its state", x.runsOn)
	case x.unannounced:
		return "had not ended when its epoch did, and no later trace has it; `gridstage jobs` knows its state"
	case x.runsOn != "":
		return fmt.Sprintf("is running on %s where the trace ends, at %s", x.runsOn, x.at(x.now))
	case x.job.Why != "":
		return fmt.Sprintf("is waiting where the trace ends, at %s, because %s", x.at(x.now), x.job.Why)
	}
	return "is waiting where the trace ends, at " + x.at(x.now)
}

func (x *explainer) summaryOfEnded(o *protocol.Outcome) string {
	starts := max(x.starts, o.Attempts)
	switch {
	case starts == 0:
		return "never started: it " + verdict(o)
	case x.epochs > 1 || x.job.Past != nil || o.Attempts == 0:
		// The times of two epochs cannot be subtracted.
		over := ""
		if x.epochs > 1 {
			over = "was in the grid for " + units.Count(x.epochs, "epoch") + ", "
		}
		on := ""
		if x.ranOn != nil {
			on = " on " + sites(x.ranOn)
		}
		return fmt.Sprintf("%swas started %s%s, and %s", over, times(starts), on, verdict(o))
	case starts == 1:
		return fmt.Sprintf("waited %s%s, ran for %s on %s, and %s",
			since(x.job.Submit, o.Start), loggedWait(x.job.Job), since(o.Start, o.Finish), sitesOf(o), verdict(o))
	}
	return fmt.Sprintf("was started %d times on %s, and %s %s after its submission", starts, sites(x.ranOn),
		strings.TrimSuffix(verdict(o), because(o.Reason)), since(x.job.Submit, o.Finish))
}

func loggedWait(job *protocol.Job) string {
	if wait, known := results.RecordedWait(job); known {
		return " (" + units.Human(wait) + " in the log)"
	}
	return ""
}
