package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// A fact is something that happened to a job, whatever messages told of it. It
// holds no reasons, which a release may word as it likes.
type fact struct {
	job  protocol.JobID
	time protocol.Time
	kind jobstate.Kind
	text string
}

func factOf(e *jobstate.Event) (f fact, counts bool) {
	f = fact{time: e.Time, kind: e.Kind}
	switch e.Kind {
	case jobstate.Submitted:
		f.text = "submitted"
	case jobstate.Started:
		f.text = fmt.Sprintf("attempt %d started", e.Job.Attempt)
		if e.Site != "" {
			f.text += fmt.Sprintf(" on %s:%v", e.Site, e.Nodes)
		}
	case jobstate.Launched:
		f.text = fmt.Sprintf("attempt %d went to the workers of %s:%v", e.Launch.Attempt, e.Site, e.Nodes)
	case jobstate.Ended:
		f.time, f.text = e.Outcome.Finish, describeOutcome(e.Outcome)
	default:
		return f, false
	}
	f.job = e.Job.ID
	return f, true
}

func describeOutcome(o *protocol.Outcome) string {
	var spans []string
	for _, s := range o.Spans {
		spans = append(spans, fmt.Sprintf("%s:%v from %v to %v", s.Site, s.Nodes, s.Start, s.End))
	}
	slices.Sort(spans)
	text := fmt.Sprintf("ended as %s after %s", o.State, units.Count(o.Attempts, "attempt"))
	if o.Result != "" {
		text += " with the result " + o.Result
	}
	if spans != nil {
		text += ", having held " + strings.Join(spans, ", ")
	}
	return text
}

// A comparison matches the facts of a record with those of today's actors. It
// keeps only the facts that one side has and the other lacks so far.
type comparison struct {
	recorded, replayed *jobstate.Tracker
	// pending holds the facts of the instant under way, which count once it is whole.
	pending []weighedFact
	// unmatched is positive for a fact of the record, and negative for one of the replay.
	unmatched map[fact]int
	// ended counts the jobs whose end is the same on both sides.
	ended int
}

type weighedFact struct {
	fact
	weight int
}

func newComparison() *comparison {
	c := &comparison{unmatched: map[fact]int{}}
	tracker := func(weight int) *jobstate.Tracker {
		return jobstate.New(jobstate.Config{Progress: true, OnEvent: func(e *jobstate.Event) error {
			if f, counts := factOf(e); counts {
				c.pending = append(c.pending, weighedFact{f, weight})
			}
			return nil
		}})
	}
	c.recorded, c.replayed = tracker(+1), tracker(-1)
	return c
}

// commit matches the pending facts. Both sides must have come equally far.
func (c *comparison) commit() {
	for _, f := range c.pending {
		c.unmatched[f.fact] += f.weight
		if c.unmatched[f.fact] != 0 {
			continue
		}
		delete(c.unmatched, f.fact)
		if f.kind == jobstate.Ended {
			c.ended++
		}
	}
	c.pending = c.pending[:0]
}

// A Mismatch says that jobs fared otherwise in a replay than in its record.
type Mismatch struct {
	// Jobs counts them. Job is the first to differ, and Time is when it does.
	Jobs int
	Job  protocol.JobID
	Time protocol.Time
	// Recorded and Replayed list what happened to that job on one side only.
	Recorded, Replayed []string
}

// causesFirst orders the facts of one instant, in which one job's end lets another start.
var causesFirst = []jobstate.Kind{jobstate.Submitted, jobstate.Ended, jobstate.Started, jobstate.Launched}

// mismatch returns nil if all the committed facts have been matched.
func (c *comparison) mismatch() error {
	if len(c.unmatched) == 0 {
		return nil
	}
	facts := slices.SortedFunc(maps.Keys(c.unmatched), func(a, b fact) int {
		return cmp.Or(cmp.Compare(a.time, b.time), slices.Index(causesFirst, a.kind)-slices.Index(causesFirst, b.kind),
			cmp.Compare(a.job, b.job), cmp.Compare(a.text, b.text))
	})
	m, jobs := &Mismatch{Job: facts[0].job, Time: facts[0].time}, map[protocol.JobID]bool{}
	for _, f := range facts {
		jobs[f.job] = true
		if f.job != m.Job {
			continue
		}
		line := clip(fmt.Sprintf("at %v: %s", f.time, f.text))
		if c.unmatched[f] > 0 {
			m.Recorded = append(m.Recorded, line)
		} else {
			m.Replayed = append(m.Replayed, line)
		}
	}
	m.Jobs = len(jobs)
	return m
}

func (m *Mismatch) Error() string {
	side := func(lines []string) string {
		if lines == nil {
			return "nothing of the kind"
		}
		return strings.Join(lines, "\n            ")
	}
	return fmt.Sprintf("%s fared otherwise than recorded; the first is %s, at %v:\n  recorded  %s\n  replayed  %s",
		units.Count(m.Jobs, "job"), m.Job, m.Time, side(m.Recorded), side(m.Replayed))
}
