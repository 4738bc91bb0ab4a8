package koalatest_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// An auditor follows KOALA's jobs by their messages, with books of its own. That no
// node is used twice is checked by gridtest, from the output files.
type auditor struct {
	scenario *scenario.Scenario
	kinds    map[string]int
	jobs     map[protocol.JobID]*audited
	// cancelled holds when KOALA heard of each cancellation.
	cancelled map[protocol.JobID]protocol.Time
}

type audited struct {
	*protocol.Job
	parts []protocol.Part
	// granted counts the nodes that each part has been given by its site.
	granted []int
	// unanswered is the time of an open Grow or Shrink, or Never.
	unanswered protocol.Time
	shrink     *protocol.Shrink
	// runs lists when it computed, and at how many flop/s.
	runs []run
	// lost holds the times at which nodes were taken from it since it last went on.
	lost []protocol.Time
}

type run struct {
	from, to protocol.Time
	rate     float64
}

func newAuditor(s *scenario.Scenario, kinds map[string]int) *auditor {
	return &auditor{scenario: s, kinds: kinds, jobs: map[protocol.JobID]*audited{}, cancelled: map[protocol.JobID]protocol.Time{}}
}

func (a *auditor) Observe(step []protocol.Envelope) error {
	for _, e := range step {
		a.kinds[e.Kind]++
		if err := a.observe(&e); err != nil {
			return fmt.Errorf("at %v, %s from %s, %+v: %w", e.Time, e.Kind, e.From, e.Message, err)
		}
	}
	return nil
}

func (a *auditor) observe(e *protocol.Envelope) error {
	switch m := e.Message.(type) {
	case *protocol.Cancel:
		if e.To == protocol.Koala {
			a.cancelled[m.Job] = e.Time
		}
	case *protocol.RunnerConfig:
		if at, ok := a.cancelled[m.Job.ID]; ok && at < e.Time {
			return fmt.Errorf("the job was cancelled at %v", at)
		}
		j := cmp.Or(a.jobs[m.Job.ID], &audited{Job: &m.Job, unanswered: protocol.Never})
		a.jobs[j.ID], j.parts, j.granted = j, m.Parts, make([]int, len(m.Parts))
	case *protocol.Moved:
		if m.Parts != nil {
			a.jobs[m.Job].parts = m.Parts
		}
	case *protocol.Granted:
		if j := a.jobs[m.Job]; m.Part < len(j.granted) {
			j.granted[m.Part] = m.Nodes.Len()
		}
	case *protocol.Started:
		return a.start(a.jobs[m.Job], m, e.Time)
	case *protocol.Resized:
		j := a.jobs[m.Job]
		return cmp.Or(j.pause(e.Time, m.Done), a.compute(j, m.To, m.Until))
	case *protocol.Grow:
		return a.jobs[m.Job].command(e.Time, nil)
	case *protocol.Shrink:
		return a.jobs[m.Job].command(e.Time, m)
	case *protocol.Acknowledge:
		return a.acknowledge(a.jobs[m.Job], m, e.Time)
	case *protocol.HandBack:
		a.jobs[m.Job].handBack(m, e.Time)
	case *protocol.Requeue:
		return a.jobs[m.Job].requeue(m, e.Time)
	case *protocol.Ended:
		for _, o := range m.Outcomes {
			if j := a.jobs[o.Job]; j != nil {
				return j.end(&o)
			}
		}
	}
	return nil
}

func (a *auditor) start(j *audited, m *protocol.Started, now protocol.Time) error {
	if !slices.Equal(m.Sizes, j.granted) {
		return fmt.Errorf("its components were granted %v", j.granted)
	}
	for i, p := range j.parts {
		if m.Sizes[i] < p.Min {
			return fmt.Errorf("component %d needs %d nodes", i, p.Min)
		}
	}
	return a.compute(j, m.Sizes, now)
}

// compute checks the sizes on which a job goes on, and notes its pace.
func (a *auditor) compute(j *audited, sizes []int, from protocol.Time) error {
	total, speed, sites := 0, math.Inf(1), map[string]bool{}
	m := j.malleable()
	for i, n := range sizes {
		if p := j.parts[i]; n > p.Max || m != nil && m.PowersOfTwo && n&(n-1) != 0 {
			return fmt.Errorf("component %d cannot have %d nodes", i, n)
		} else if n > 0 {
			total, speed, sites[p.Site] = total+n, min(speed, p.Speed), true
		}
	}
	if m != nil && (total < m.Min || total > m.Max) || m == nil && total < j.Nodes {
		return fmt.Errorf("the job cannot have %d nodes", total)
	}
	rate := speed * j.Speedup.On(total)
	if len(sites) > 1 {
		rate /= a.scenario.Koala.Slowdown
	}
	j.runs, j.lost = append(j.runs, run{from, protocol.Never, rate}), nil
	return nil
}

func (j *audited) malleable() *protocol.Malleable {
	if j.Request == nil {
		return nil
	}
	return j.Request.Malleable
}

func (j *audited) handBack(m *protocol.HandBack, now protocol.Time) {
	if strings.HasSuffix(m.Why, "failed") || strings.HasSuffix(m.Why, "took the nodes") {
		j.lost = append(j.lost, now)
	}
}

// pause ends the job's run at the last adaptation point before now, or before it lost
// a node that it was on. The work that the runner says is done must be that much.
func (j *audited) pause(now protocol.Time, done float64) error {
	last := &j.runs[len(j.runs)-1]
	for _, stop := range append(j.lost, now) {
		computed := max(0, stop.Sub(last.from))
		if every := j.malleable().AdaptEvery; every > 0 {
			if j.lost == nil && computed%every != 0 {
				return errors.New("it adapts between two points")
			}
			computed -= computed % every
		}
		if last.to = last.from.Add(computed); j.hasDone(done) {
			return nil
		}
	}
	return fmt.Errorf("its runs were %v", j.runs)
}

// hasDone allows for the microsecond to which an end is rounded.
func (j *audited) hasDone(fraction float64) bool {
	work, slack := 0.0, 1.0
	for _, r := range j.runs {
		work, slack = work+r.rate*r.to.Sub(r.from).Seconds(), max(slack, r.rate*1e-6)
	}
	return math.Abs(work-fraction*j.Flop) <= slack
}

func (j *audited) requeue(m *protocol.Requeue, now protocol.Time) error {
	switch {
	case j.unanswered != protocol.Never:
		return errors.New("it leaves a message unanswered")
	case j.malleable() == nil:
		j.runs = nil
	case len(j.runs) > 0 && j.runs[len(j.runs)-1].to == protocol.Never:
		return j.pause(now, m.Past.Done)
	}
	return nil
}

func (j *audited) command(now protocol.Time, shrink *protocol.Shrink) error {
	if j.unanswered != protocol.Never {
		return errors.New("the last message is still unanswered")
	}
	j.unanswered, j.shrink = now, shrink
	return nil
}

func (a *auditor) acknowledge(j *audited, m *protocol.Acknowledge, now protocol.Time) error {
	sent := j.unanswered
	switch j.unanswered = protocol.Never; {
	case sent == protocol.Never:
		return errors.New("there is nothing to answer")
	case j.shrink == nil:
		return nil
	case now.Sub(sent) > a.scenario.Koala.ShrinkDeadline:
		return errors.New("the deadline has passed")
	}
	for i, most := range j.shrink.To {
		if m.Sizes[i] > most && m.Why == "" {
			return fmt.Errorf("it was to shrink to %v", j.shrink.To)
		}
	}
	return nil
}

func (j *audited) end(o *protocol.Outcome) error {
	if o.State != protocol.Succeeded {
		return nil
	}
	if j.runs[len(j.runs)-1].to = o.Finish; !j.hasDone(1) {
		return fmt.Errorf("it asked for %v flop, and its runs were %v", j.Flop, j.runs)
	}
	return nil
}

func (a *auditor) close() error {
	for id, j := range a.jobs {
		if j.unanswered != protocol.Never {
			return fmt.Errorf("job %s never answered the message of %v", id, j.unanswered)
		}
	}
	return nil
}
