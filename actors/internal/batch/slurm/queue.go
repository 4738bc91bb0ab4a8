package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/parts"
	"github.com/gridstage/gridstage/actors/internal/batch/slurm/multifactor"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// An entry is a queued job.
type entry struct {
	*policy.BatchJob
	rank
	shape   *shape
	told    wait
	started bool
}

// A rank is a job's place in the queue. Its fields count in the order given.
type rank struct {
	// preempts counts the QOS whose jobs make way for this one.
	preempts int
	tier     int
	priority int64
	submit   protocol.Time
	arrival  int
}

func compareEntries(a, b *entry) int {
	switch {
	case a.preempts != b.preempts:
		return cmp.Compare(b.preempts, a.preempts)
	case a.tier != b.tier:
		return cmp.Compare(b.tier, a.tier)
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	}
	return cmp.Or(cmp.Compare(a.submit, b.submit), cmp.Compare(a.arrival, b.arrival))
}

// A queue keeps its order from pass to pass, since priorities seldom change.
type queue struct {
	// entries are in order up to sorted. The rest have arrived since the last pass.
	entries  []*entry
	sorted   int
	arrivals int

	// At most one of the two orders is set. With neither, a job's own priority counts.
	multifactor *multifactor.Order
	custom      policy.Order
	// revision is that of the multifactor priorities in the entries.
	revision int
	qos      map[string]protocol.QOS
}

func newQueue(order policy.Order, config *protocol.BatchConfig) queue {
	q := queue{qos: map[string]protocol.QOS{}}
	if m, ok := order.(*multifactor.Order); ok {
		q.multifactor = m
	} else {
		q.custom = order
	}
	if config.Preempt == "qos" && config.Accounting != nil {
		for _, qos := range config.Accounting.QOS {
			q.qos[qos.Name] = qos
		}
	}
	return q
}

// update takes in what has changed since the last decision, but for the new jobs.
func (q *queue) update(view *policy.BatchView) {
	for _, job := range view.Cancelled {
		i := slices.IndexFunc(q.entries, func(e *entry) bool { return e.BatchJob == job })
		if i < 0 {
			continue
		}
		q.entries = slices.Delete(q.entries, i, i+1)
		if i < q.sorted {
			q.sorted--
		}
	}
	switch {
	case q.multifactor != nil:
		q.multifactor.Observe(view)
	case q.custom != nil:
		q.rankByCustom(view)
	}
}

func (q *queue) add(jobs []*policy.BatchJob) {
	for _, job := range jobs {
		q.arrivals++
		q.entries = append(q.entries, &entry{BatchJob: job, rank: rank{
			preempts: len(q.qos[job.Terms.QOS].Preempts), tier: parts.Tier(job), priority: int64(job.Spec.Priority),
			submit: job.Submit, arrival: q.arrivals,
		}})
	}
}

// rankByCustom gives each job a priority by its place in an order that is not ours.
func (q *queue) rankByCustom(view *policy.BatchView) {
	jobs := slices.Clone(view.Queue)
	slices.SortStableFunc(jobs, parts.ByPriority)
	q.custom.Sort(view, jobs)
	places := make(map[*policy.BatchJob]int, len(jobs))
	for place, job := range jobs {
		places[job] = place
	}
	for _, e := range q.entries {
		e.priority = -int64(places[e.BatchJob])
	}
	q.sorted = 0
}

// sort puts all entries in order.
func (q *queue) sort() {
	if q.multifactor != nil {
		if q.multifactor.Revision() != q.revision {
			q.revision, q.sorted = q.multifactor.Revision(), 0
		}
		for _, e := range q.entries[q.sorted:] {
			e.priority = q.multifactor.Priority(e.BatchJob)
		}
	}
	const fewEnoughToInsert = 16
	if len(q.entries)-q.sorted > fewEnoughToInsert {
		slices.SortFunc(q.entries, compareEntries)
		q.sorted = len(q.entries)
	}
	for ; q.sorted < len(q.entries); q.sorted++ {
		e := q.entries[q.sorted]
		place, _ := slices.BinarySearchFunc(q.entries[:q.sorted], e, compareEntries)
		copy(q.entries[place+1:], q.entries[place:q.sorted])
		q.entries[place] = e
	}
}

func (q *queue) dropStarted() {
	q.entries = slices.DeleteFunc(q.entries, func(e *entry) bool { return e.started })
	q.sorted = len(q.entries)
}

// score returns the parts of a job's priority, or nil if it has none.
func (q *queue) score(e *entry) *protocol.Score {
	if q.multifactor != nil {
		return q.multifactor.Score(e.BatchJob)
	}
	if scorer, ok := q.custom.(policy.Scorer); ok {
		return scorer.Score(e.BatchJob)
	}
	return nil
}
