package composed

import (
	"maps"
	"math"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/accounts"
	"github.com/gridstage/gridstage/actors/internal/batch/parts"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/batch/shortlist"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A queue is deep from when it has deepFrom jobs until it has fewer than deepUntil.
const (
	deepFrom  = 256
	deepUntil = 128
)

// deep stands in for fcfs or easy while the queue is deep. It starts the same jobs, but keeps
// the queue sorted between decisions, and looks at a few jobs of each kind.
//
// It gives the same reasons too, unless there are limits. The end of one job may free all
// of its user's others from a limit, and the next start brings them back to it. To say so
// each time would cost the square of the queue. So here a job gets a reason only when it
// arrives or becomes the head, and those that a limit holds count among the jobs ahead of it.
type deep struct {
	*scheduler
	shallow   policy.Batch
	backfills bool
	limits    *accounts.Limits       // nil if there are none
	jobs      *shortlist.Queue[kind] // nil while the queue is not deep
}

// Jobs of one kind and the same terms are admitted alike, and the shorter fits if the
// longer does.
type kind struct {
	pool.Kind
	total protocol.Resources
}

// withDeep returns a policy that is quick in a deep queue, if the parts allow that. An
// order that may change with time, or a user's own rule of admission, has to see every job.
func withDeep(s *scheduler, shallow policy.Batch, backfills bool) policy.Batch {
	limits, _ := s.Admit.(*accounts.Limits)
	if !s.ordersQueue || s.Order != nil && !parts.IsShortestFirst(s.Order) || s.Admit != nil && limits == nil {
		return shallow
	}
	return &deep{scheduler: s, shallow: shallow, backfills: backfills, limits: limits}
}

func (d *deep) Decide(v *policy.BatchView) policy.BatchPlan {
	d.follow(v)
	if d.jobs == nil {
		return d.shallow.Decide(v)
	}
	d.open(v)
	d.space.Reset(v)
	if d.limits != nil {
		d.limits.Begin(v)
	}
	head := d.startFromFront()
	for head.Job != nil && d.backfills {
		head = d.space.Earliest(head.Job)
		d.space.Take(head)
		d.backfill(head.Job)
		if d.isAdmitted(head.Job) {
			break
		}
		// The head has come to a limit, and so blocks nobody any more.
		d.space.Give(head)
		head = d.startFromFront()
	}
	d.explainOwed(head)
	return d.plan
}

// follow brings d.jobs up to date with the view's queue.
func (d *deep) follow(v *policy.BatchView) {
	switch {
	case len(v.Queue) < deepUntil:
		d.jobs = nil
	case d.jobs != nil:
		for _, job := range v.Cancelled {
			d.jobs.Drop(job)
		}
		d.jobs.Add(v.Queue[len(v.Queue)-v.Arrived:])
	case len(v.Queue) >= deepFrom:
		d.jobs = shortlist.NewQueue(d.keyOf, d.kindOf)
		d.jobs.Add(v.Queue)
	}
}

// keyOf places a job as begin does, which sorts by standing and then by the order.
func (d *deep) keyOf(job *policy.BatchJob) shortlist.Key {
	tier, qos, priority := int64(parts.Tier(job)), int64(d.qosRanks[job.Terms.QOS]), int64(job.Spec.Priority)
	if d.Order == nil {
		return shortlist.Key{tier, qos, priority}
	}
	return shortlist.Key{tier, priority, -int64(job.Estimate), qos}
}

func (d *deep) kindOf(job *policy.BatchJob) (protocol.Terms, kind) {
	if d.limits == nil {
		return protocol.Terms{}, kind{Kind: pool.KindOf(job)}
	}
	return *job.Terms, kind{pool.KindOf(job), job.Total}
}

func (d *deep) isOpen(terms *protocol.Terms) bool {
	return d.limits == nil || !d.limits.Exhausted(terms)
}

func (d *deep) isAdmitted(job *policy.BatchJob) bool { return d.limitOf(job) == nil }

// startFromFront starts the first admitted jobs until one does not fit. That is the head,
// which it returns without a reservation. The slot is zero if no such job is left.
func (d *deep) startFromFront() pool.Slot {
	admitted := shortlist.Filter{Open: d.isOpen, Admits: d.isAdmitted, Fits: func(*policy.BatchJob) bool { return true }, Widest: math.MaxInt}
	for {
		job := d.jobs.First(admitted)
		if job == nil {
			return pool.Slot{}
		}
		if !d.startFirst(job) {
			return pool.Slot{Job: job, Start: protocol.Never}
		}
		d.jobs.Drop(job)
	}
}

// backfill starts the jobs that fit now, until it has passed over as many as the depth
// allows or the head is no longer admitted.
func (d *deep) backfill(head *policy.BatchJob) {
	// Of the jobs before next, so many were admitted and passed over.
	next, passed := d.jobs.Ahead(head), 0
	for d.isAdmitted(head) {
		job := d.jobs.First(shortlist.Filter{Open: d.isOpen, Admits: d.isAdmitted, Fits: d.space.Fits, Widest: d.space.Widest()})
		if job == nil {
			return
		}
		for ; d.depth != noDepth && passed < d.depth && d.jobs.At(next) != job; next++ {
			if d.isAdmitted(d.jobs.At(next)) {
				passed++
			}
		}
		if passed == d.depth {
			return
		}
		d.startBehindHead(job)
		d.jobs.Drop(job)
	}
}

// explainOwed gives the reasons that are owed, in the order of the queue.
func (d *deep) explainOwed(head pool.Slot) {
	if len(d.unexplained) == 0 {
		return
	}
	for _, job := range slices.SortedFunc(maps.Keys(d.unexplained), d.jobs.Compare) {
		ahead, limit := d.jobs.Ahead(job), d.limitOf(job)
		switch {
		case limit != nil:
			d.explainLimited(job, limit)
		case job == head.Job:
			d.explainReserved(head, 0)
		case d.backfills && ahead < d.depth:
			d.explain(policy.Wait{Job: job, Reason: d.whyNotBefore(head.Job, job), Ahead: ahead})
		default:
			d.explain(policy.Wait{Job: job, Reason: behind(head.Job), Ahead: ahead})
		}
	}
	// A map that a flood has once filled would stay slow to go through.
	d.unexplained = map[*policy.BatchJob]bool{}
}
