package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

const week = 7 * protocol.Day

// weeks are the whole weeks of a log.
type weeks struct {
	begin protocol.Time
	count int
}

// newWeeks divides the span of a log's submissions. The last week counts as whole if
// it lacks less than a day.
func newWeeks(begin protocol.Time, span protocol.Duration) (weeks, error) {
	w := weeks{begin, int((span + protocol.Day) / week)}
	if w.count < 2 {
		return w, fmt.Errorf("resampling needs two weeks of jobs or more, and these span %s", units.Human(span))
	}
	return w, nil
}

// A resampler makes a new log from an old one. In each week, each user does what
// that user did in a week drawn at random, on the same days and at the same hours.
// So bursts and dependencies within a week stay, and so does the expected load.
type resampler struct {
	weeks
	rand *rand.Rand

	// users are in the order of their first jobs.
	users []string
	jobs  map[string]map[int][]Entry
	// carried and tail are the jobs before and after the whole weeks, which stay in place.
	carried, tail []Entry
}

func (r *resampler) take(e *Entry) error {
	number := int(e.Job.Submit.Sub(r.begin) / week)
	switch {
	case e.Job.WarmUp:
		r.carried = append(r.carried, *e)
	case number >= r.count:
		r.tail = append(r.tail, *e)
	default:
		user := e.terms().User
		if r.jobs == nil {
			r.jobs = map[string]map[int][]Entry{}
		}
		if r.jobs[user] == nil {
			r.users, r.jobs[user] = append(r.users, user), map[int][]Entry{}
		}
		r.jobs[user][number] = append(r.jobs[user][number], *e)
	}
	return nil
}

// deal passes on the new log.
func (r *resampler) deal(next sink) error {
	pass := func(jobs []Entry) error {
		for i := range jobs {
			// What the job waited in the old log says nothing of the new one.
			jobs[i].started, jobs[i].wait = false, 0
			if err := next(&jobs[i]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := pass(r.carried); err != nil {
		return err
	}
	for number := range r.count {
		if err := pass(r.draw(number)); err != nil {
			return err
		}
	}
	return pass(r.tail)
}

// draw returns the jobs of a week of the new log, by submit time.
func (r *resampler) draw(number int) (jobs []Entry) {
	ending := "@" + strconv.Itoa(number+1)
	for _, user := range r.users {
		drawn := r.rand.IntN(r.count)
		for _, e := range r.jobs[user][drawn] {
			e.Job.Submit = e.Job.Submit.Add(protocol.Duration(number-drawn) * week)
			e.copy = ending
			jobs = append(jobs, e)
		}
	}
	slices.SortStableFunc(jobs, func(a, b Entry) int { return cmp.Compare(a.Job.Submit, b.Job.Submit) })
	return jobs
}
