package explain

import (
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// The story of a job array. It may have a million jobs, so only those that stand out are named.

// arrayOf returns the id of the array that a job's id puts it in, as 7_3 is in 7.
// It is empty for any other job.
func arrayOf(id protocol.JobID) protocol.JobID {
	array, found := strings.CutSuffix(strings.TrimRight(string(id), "0123456789"), "_")
	if !found || strings.HasSuffix(string(id), "_") {
		return ""
	}
	return protocol.JobID(array)
}

// An arrayTally is what has happened so far to the jobs of an array, by their public ids.
type arrayTally struct {
	// states is empty for a job that is open.
	states       map[protocol.JobID]protocol.State
	unsuccessful int
	// first was submitted first, and slowest waited longest for its first start.
	first, slowest protocol.JobID
	longestWait    protocol.Duration
	lastEnd        Event
}

// tellMember takes an event of one of the array's jobs.
func (x *explainer) tellMember(id protocol.JobID, e *jobstate.Event) {
	x.announceEpoch()
	a := x.array
	switch e.Kind {
	case jobstate.Submitted, jobstate.Outlived:
		a.states[id] = ""
		if a.first == "" {
			a.first = id
			x.say("Its first job, %s, asked for %s%s.%s", x.shortID(id), request(e.Job.Job), terms(e.Job.Terms), throttle(e.Job.Hold))
		}
	case jobstate.Started:
		if a.slowest == "" {
			x.say("The first to start was %s.", x.name(id))
		}
		wait := x.now.Sub(e.Job.Submit)
		if a.slowest == "" || e.Job.Attempt == 1 && wait > a.longestWait {
			a.slowest, a.longestWait = id, wait
		}
	case jobstate.Ended:
		a.states[id] = e.Outcome.State
		a.lastEnd = x.event("The last to end was " + x.name(id) + ".")
		if e.Outcome.State != protocol.Succeeded && a.unsuccessful < named {
			a.unsuccessful++
			x.say("Its %s %s.", x.name(id), verdict(e.Outcome))
		}
	}
}

func throttle(hold *protocol.Hold) string {
	if hold == nil || hold.Throttle == 0 {
		return ""
	}
	return fmt.Sprintf(" At most %s could be queued or running at a time.", units.Count(hold.Throttle, "job"))
}

// counts returns how many jobs are in each state.
func (a *arrayTally) counts() map[protocol.State]int {
	counts := map[protocol.State]int{}
	for _, state := range a.states {
		counts[state]++
	}
	return counts
}

// ended reports whether the array has had jobs, and none is open.
func (a *arrayTally) ended() bool { return len(a.states) > 0 && a.counts()[""] == 0 }

// summaryOfArray completes the sentence that begins with the array's name.
func (x *explainer) summaryOfArray() string {
	a := x.array
	if len(a.states) == 0 {
		return "is an array, of which no job has been submitted where the trace ends, at " + x.at(x.now)
	}
	counts := a.counts()
	var fates []string
	for _, fate := range []struct {
		state protocol.State
		words string
	}{
		{protocol.Succeeded, "succeeded"}, {protocol.Failed, "failed"}, {protocol.WalltimeReached, "reached the walltime"},
		{protocol.Killed, "killed"}, {protocol.Rejected, "rejected"}, {"", "not ended where the trace ends"},
	} {
		if n := counts[fate.state]; n > 0 {
			fates = append(fates, units.Thousands(fmt.Sprint(n))+" "+fate.words)
		}
	}
	text, example := fmt.Sprintf("is an array of %s: %s.", units.Count(len(a.states), "job"), strings.Join(fates, ", ")), a.first
	if a.longestWait > 0 {
		text += fmt.Sprintf(" The longest wait was %s, that of %s.", units.Human(a.longestWait), x.name(a.slowest))
		example = a.slowest
	}
	return text + " For the story of one, give its id, such as " + x.shortID(example)
}
