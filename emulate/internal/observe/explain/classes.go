package explain

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// The sentences about the classifier's decisions.

var classifiedKind = (*protocol.Classified)(nil).Kind()

func (x *explainer) remarkOnClassifier() {
	remarkOn(x, x.taskBatch)
	remarkOn(x, x.taskWaiting)
	remarkOn(x, x.delivered)
	remarkOn(x, x.doubted)
}

// isTask reports whether an id is that of the story's task, or of its job's.
func (x *explainer) isTask(id protocol.JobID) bool { return id == x.id || id == x.task }

func (x *explainer) taskBatch(m *protocol.TaskBatch) {
	i := slices.IndexFunc(m.Tasks, func(task protocol.Job) bool { return x.isTask(task.ID) })
	if i < 0 || m.DryRun {
		return
	}
	lead, waves := "It was", ""
	if m.Tasks[i].ID != x.id {
		lead = fmt.Sprintf("Its task, %s, was", x.name(m.Tasks[i].ID))
	}
	if m.Wave > 0 && m.Wave < len(m.Tasks) {
		waves = fmt.Sprintf(" The classifier admits %s at a time, after those before them, and this was number %d.", units.Count(m.Wave, "task"), i+1)
	}
	x.say("%s handed to the classifier with the %s of batch %s, for goal %s by the %s method.%s",
		lead, units.Count(len(m.Tasks), "task"), m.Name, m.Method.Goal, m.Method.Name, waves)
}

// taskWaiting tells of a task that waits for its runs. To jobstate a task is no job.
func (x *explainer) taskWaiting(m *protocol.Waiting) {
	for i := range m.Jobs {
		if w := &m.Jobs[i]; x.isTask(w.Job) && x.jobs.Job(w.Job) == nil && x.message.From.Role() == protocol.Classifier.Role() {
			x.waiting(w)
		}
	}
}

// tellRun adds an event of a job that the classifier has submitted for the story's task.
func (x *explainer) tellRun(e *jobstate.Event) {
	switch e.Kind {
	case jobstate.Submitted:
		id := x.numbering.public(e.Job.ID)
		if x.runs[id] {
			x.say("Its %s was handed to %s again%s.", x.name(id), scheduler(e.To), because(e.Why))
			return
		}
		x.runs[id] = true
		x.say("The classifier submitted %s for it to %s%s.", x.name(e.Job.ID), scheduler(e.To), because(e.Why))
		x.sayClass(e)
	case jobstate.Ended:
		on := ""
		if e.Outcome.Attempts > 0 {
			on = " on " + sitesOf(e.Outcome)
		}
		x.say("Its %s%s %s.", x.name(e.Job.ID), on, verdict(e.Outcome))
	}
}

// withdrawn tells that the classifier has cancelled the story's job, or a run of its task.
func (x *explainer) withdrawn(m *protocol.Cancel) {
	if x.is(m.Job) {
		x.say("The classifier withdrew it%s.", because(m.Why))
	} else if x.runs[x.numbering.public(m.Job)] {
		x.say("The classifier withdrew its %s%s.", x.name(m.Job), because(m.Why))
	}
}

// A classification is a Classified. It has every pair of sites, so it is decoded only if
// the story needs it, and then once.
type classification struct {
	message protocol.Envelope
	// sentences describe each class, by its metascheduler. They replace the message.
	sentences map[protocol.Address]string
}

// sayClass describes the class to whose metascheduler a classifier has just sent a job.
func (x *explainer) sayClass(e *jobstate.Event) {
	last := x.classified[e.From]
	if last == nil {
		return
	}
	if last.sentences == nil {
		m, err := protocol.Open[protocol.Classified](&last.message)
		if err != nil {
			x.say("The classes at that time cannot be read: %v.", err)
			return
		}
		*last = classification{sentences: describeClasses(m)}
	}
	if sentence, known := last.sentences[e.To]; known {
		x.say("%s", sentence)
	}
}

func describeClasses(m *protocol.Classified) map[protocol.Address]string {
	classOf := map[string]*protocol.Class{}
	for i := range m.Classes {
		for _, site := range m.Classes[i].Sites {
			classOf[site] = &m.Classes[i]
		}
	}
	weakest := map[*protocol.Class]*protocol.Pair{}
	for i := range m.Pairs {
		pair := &m.Pairs[i]
		if class := classOf[pair.A]; class == classOf[pair.B] && (weakest[class] == nil || pair.P < weakest[class].P) {
			weakest[class] = pair
		}
	}
	sentences := map[protocol.Address]string{}
	for i := range m.Classes {
		class := &m.Classes[i]
		sentences[class.Meta] = fmt.Sprintf("That metascheduler served the class of %s.%s", sites(class.Sites), leastCertain(weakest[class]))
	}
	return sentences
}

// leastCertain returns nothing for a class of one site, which has no pair.
func leastCertain(p *protocol.Pair) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf(" Its least certain pair was %s and %s, with p = %.4g from %s and %s; they were together%s.",
		p.A, p.B, p.P, units.Count(p.Shared, "shared task"), units.Count(p.Accidents, "accident"), because(p.Why))
}

func (x *explainer) among(results []protocol.TaskResult) bool {
	return slices.ContainsFunc(results, func(r protocol.TaskResult) bool { return x.is(r.Job) || x.job == nil && r.Task == x.id })
}

func (x *explainer) delivered(m *protocol.Delivered) {
	for _, class := range m.Classes {
		if x.among(class.Results) {
			x.say("Its result was delivered for the class of %s, with confidence %.4g.", sites(class.Sites), class.Confidence)
		}
	}
}

func (x *explainer) doubted(m *protocol.Doubted) {
	if x.among(m.Results) {
		x.say("Its result fell into doubt%s.", because(m.Why))
	}
}
