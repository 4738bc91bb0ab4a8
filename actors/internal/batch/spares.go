package batch

import "github.com/gridstage/gridstage/actors/policy"

// spares are the records of emulated jobs that have run to their end, which serve again
// for new jobs. They would else be a fifth of all that a run allocates.
//
// Only a plain policy's records are taken: it lets go of a job once it has seen it end.
type spares struct {
	// unseen are those whose end the policy has yet to see.
	unseen    []*job
	jobs      []*job
	described []*policy.BatchJob
}

// collect follows a decision.
func (s *spares) collect() {
	for _, j := range s.unseen {
		s.jobs, s.described = append(s.jobs, j), append(s.described, j.BatchJob)
		*j.BatchJob = policy.BatchJob{}
		*j = job{}
	}
	s.unseen = emptied(s.unseen)
}

// take returns a zero value, from the spare ones if there are any.
func take[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	value := (*spare)[last]
	(*spare)[last], *spare = nil, (*spare)[:last]
	return value
}
