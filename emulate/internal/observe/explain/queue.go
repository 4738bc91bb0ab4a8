package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// The sentences about a job's waits, and about the jobs that caused them.

// A stay is one time in a batch system's queue. Its methods do nothing for nil.
type stay struct {
	site  string
	since protocol.Time
	// later holds the queued jobs that came after the story's.
	later map[protocol.JobID]bool
	// passed and ahead are the jobs that have started since, from behind the story's
	// job and from ahead of it.
	passed, ahead []holder
}

// A holder is a job that has got nodes.
type holder struct {
	job          protocol.JobID
	nodes, cores int // cores is 0 for whole nodes
	// start and seq are the time and the number of the message that started it.
	start protocol.Time
	seq   uint64
}

func (h holder) amount() string {
	if h.cores > 0 {
		return units.Count(h.cores, "core")
	}
	return units.Count(h.nodes, "node")
}

// sharedCores counts the cores that a job holds on shared nodes.
func sharedCores(job *jobstate.Job) int {
	cores := 0
	for _, share := range job.Shares {
		cores += share.Cores * share.Nodes.Len()
	}
	return cores
}

func (s *stay) arrive(job *jobstate.Job) {
	if s != nil && job.At == protocol.BatchAddress(s.site) {
		s.later[job.ID] = true
	}
}

// forgetStartsOf drops the jobs that a message starts together with the story's.
func (s *stay) forgetStartsOf(e *protocol.Envelope) {
	if s != nil {
		together := func(h holder) bool { return h.seq == e.Seq && h.start == e.Time }
		s.passed, s.ahead = slices.DeleteFunc(s.passed, together), slices.DeleteFunc(s.ahead, together)
	}
}

// enqueue begins a wait at the scheduler that has the job.
func (x *explainer) enqueue() {
	x.stay, x.lastWait = nil, nil
	if at := x.job.At; at.Role() == "batch" {
		x.stay = &stay{site: at.Name(), since: x.now, later: map[protocol.JobID]bool{}}
	}
}

// dequeue ends a wait, and says which jobs started during it.
func (x *explainer) dequeue() {
	s := x.stay
	x.stay, x.lastWait = nil, nil
	if s == nil {
		return
	}
	if len(s.ahead) > 0 {
		x.say("While it waited, %s from ahead of it in the queue started: %s.", units.Count(len(s.ahead), "job"), x.largestFirst(s.ahead))
	}
	if len(s.passed) > 0 {
		names := make([]string, len(s.passed))
		for i, h := range s.passed {
			names[i] = fmt.Sprintf("%s (%s at %s)", x.name(h.job), h.amount(), x.at(h.start))
		}
		x.say("While it waited, %s that came after it started first: %s.", units.Count(len(names), "job"), join(names))
	}
}

func (x *explainer) otherStarted(e *jobstate.Event) {
	s := x.stay
	if s == nil || s.site != e.Site {
		return
	}
	h := holder{job: e.Job.ID, nodes: e.Nodes.Len(), cores: sharedCores(e.Job), start: x.now, seq: x.message.Seq}
	switch {
	case s.later[h.job]:
		delete(s.later, h.job)
		s.passed = append(s.passed, h)
	case x.now == s.since: // it had its nodes before the wait began, and is named as their holder
	case e.Job.Attempt == 1: // a retry has gone to the back of the queue
		s.ahead = append(s.ahead, h)
	}
}

func (x *explainer) largestFirst(jobs []holder) string {
	slices.SortFunc(jobs, func(a, b holder) int {
		return cmp.Or(cmp.Compare(b.nodes, a.nodes), cmp.Compare(b.cores, a.cores), cmp.Compare(a.job, b.job))
	})
	names := make([]string, len(jobs))
	for i, h := range jobs {
		names[i] = fmt.Sprintf("%s (%s)", x.name(h.job), h.amount())
	}
	return join(names)
}

// A lastWait is the reason for which the job has been waiting.
type lastWait struct {
	// reason leaves out the numbers, which change while the reason stays.
	reason string
	since  protocol.Time
	// told is what has last been said of it.
	told string
}

func (x *explainer) waiting(w *protocol.Wait) {
	reason, why := w.Why, w.Explain()
	if r := w.Reason; r != nil {
		reason = string(r.Cause) + " " + r.Name
		if r.Cause == protocol.NotBefore {
			why = "it was held until " + x.at(protocol.Time(r.Have))
		}
		if r.Cause == protocol.Dependency && len(x.awaited) > 1 {
			why += ", as one of the " + units.Count(len(x.awaited), "job") + " that it depended on"
		}
	}
	lead, changed := "It waited", true
	switch last := x.lastWait; {
	case last == nil:
	case last.reason == reason:
		lead, changed = "It still waited", false
	default:
		lead = fmt.Sprintf("After %s the reason changed: it now waited", since(last.since, x.now))
	}
	if changed {
		x.lastWait = &lastWait{reason: reason, since: x.now}
	}
	from := x.message.From
	counts, plan := "", ""
	switch {
	case from.Role() == "batch" && w.Reason != nil: // the reason has the numbers that matter
		counts = fmt.Sprintf(" (%s ahead of it)", units.Count(w.Ahead, "job"))
	case from.Role() == "batch" || from == protocol.Koala:
		counts = fmt.Sprintf(" (%s free, %s ahead of it)", units.Count(w.Free, "node"), units.Count(w.Ahead, "job"))
	}
	if w.Until > x.now && w.Until != protocol.Never {
		plan = fmt.Sprintf(" It was planned to start %s later, at %s.", since(x.now, w.Until), x.at(w.Until))
	}
	details := fmt.Sprintf("%s%s.%s%s", because(why), counts, plan, priority(w.Score))
	if details == x.lastWait.told {
		return
	}
	x.lastWait.told = details
	x.say("%s%s", lead, details)
	switch {
	case !changed || isLimit(w.Reason):
	case from.Role() == "batch":
		x.saySite(from.Name())
	case from == protocol.Meta || from == protocol.Koala:
		for _, site := range x.jobs.Sites() {
			x.sayTooBrief(site.Name, site.Workers...)
		}
	}
}

// isLimit reports whether a reason, which may be nil, would hold on an idle site too.
func isLimit(r *protocol.Reason) bool {
	return r != nil && slices.Contains([]protocol.Cause{
		protocol.OverJobs, protocol.OverSubmitted, protocol.OverNodes, protocol.OverCores,
		protocol.OverMemory, protocol.OverGPUs, protocol.OverTime, protocol.NextPass,
	}, r.Cause)
}

func priority(score *protocol.Score) string {
	if score == nil {
		return ""
	}
	return fmt.Sprintf(" Its priority was %v.", *score)
}

// freed is what jobs gave up on one site, at the last instant at which any did.
type freed struct {
	at    protocol.Time
	jobs  []protocol.JobID
	nodes []protocol.NodeSet
}

func (x *explainer) noteFreed(e *jobstate.Event) {
	f := x.freed[e.Site]
	if f == nil || f.at != x.now {
		f = &freed{at: x.now}
		x.freed[e.Site] = f
	}
	f.jobs, f.nodes = append(f.jobs, e.Job.ID), append(f.nodes, e.Nodes)
}

// freedBy returns a sentence on the jobs that have just given up some nodes.
func (x *explainer) freedBy(site string, taken protocol.NodeSet) string {
	f := x.freed[site]
	if f == nil || f.at != x.now {
		return ""
	}
	var names []string
	for i, job := range f.jobs {
		if name := x.name(job); f.nodes[i].Intersect(taken) != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf(" It took over from %s.", join(names))
}
