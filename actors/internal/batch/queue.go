package batch

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/shortlist"
)

// The queue is in order of priority, and then of arrival. The policy plans for its
// first jobs, as many as the site's depth. The others wait in the backlog, where
// they cost a decision nothing.

const waitsInBacklog = "it was further down the queue than the batch system plans"

func queueOrder(a, b *job) int {
	if a.spec.Priority != b.spec.Priority {
		return cmp.Compare(b.spec.Priority, a.spec.Priority)
	}
	return cmp.Compare(a.arrival, b.arrival)
}

// enqueue puts a job behind all others of its priority.
func (b *batch) enqueue(j *job) {
	b.arrivals++
	j.arrival = b.arrivals
	if b.backlog.len() == 0 && b.hasRoom() && !b.overtakes(j) {
		b.plan(j)
		return
	}
	b.backlog.add(j, b.nodeSeconds(j))
	b.backlog.unexplained = append(b.backlog.unexplained, j)
}

// hasRoom reports whether the policy may be given one more job.
func (b *batch) hasRoom() bool {
	return b.showsAll || b.config.Depth == 0 || len(b.view.Queue) < b.config.Depth
}

// overtakes reports whether a job belongs before the last one that is planned.
func (b *batch) overtakes(j *job) bool {
	queue := b.view.Queue
	if b.showsAll || len(queue) == 0 {
		return false
	}
	last := queue[len(queue)-1]
	if j.arrival == b.arrivals { // the newest, which needs no lookup
		return j.spec.Priority > last.Spec.Priority
	}
	return queueOrder(j, b.jobs[last.ID]) < 0
}

// promote makes the planned jobs the first of the whole queue. Policies take new
// jobs only at the back, so those that are overtaken leave and come again.
func (b *batch) promote() {
	for b.backlog.len() > 0 {
		first := b.backlog.first()
		switch {
		case !b.couldRun(first):
			b.backlog.remove(first)
			b.setAside(first)
		case b.overtakes(first):
			last := b.jobs[b.view.Queue[len(b.view.Queue)-1].ID]
			b.dequeue(last)
			last.overtaken = true
			b.backlog.add(last, b.nodeSeconds(last))
		case b.hasRoom():
			b.backlog.remove(first)
			b.plan(first)
		default:
			return
		}
	}
}

// explainBacklog records the wait of the jobs that have just come to stay there.
func (b *batch) explainBacklog() {
	for _, j := range b.backlog.unexplained {
		if j.place == backlogged {
			b.noteWait(j, waitsInBacklog, len(b.view.Queue))
		}
	}
	b.backlog.unexplained = nil
}

// plan shows a job to the policy, for which each such time is a new job. One that
// the working nodes could never hold is set aside instead.
func (b *batch) plan(j *job) {
	if !b.couldRun(j) {
		b.setAside(j)
		return
	}
	if b.held.crowd.hasKindOf(j) {
		b.holdForRoom(j)
		return
	}
	b.shown++
	j.place, j.shown, j.BatchJob = planned, b.shown, b.describe(j)
	b.view.Queue = append(b.view.Queue, j.BatchJob)
	b.view.Arrived++
}

// dequeue takes a job out of the queue, wherever it waits.
func (b *batch) dequeue(j *job) {
	switch j.place {
	case backlogged:
		b.backlog.remove(j)
	case planned:
		v := &b.view
		firstNew := len(v.Queue) - v.Arrived
		if b.removePlanned(j) >= firstNew {
			v.Arrived-- // the policy never saw it
		} else {
			v.Cancelled = append(v.Cancelled, j.BatchJob)
		}
	}
	// The lists of held jobs drop one that is not on hold when they are next read.
	j.place, j.BatchJob = nowhere, nil
}

// removePlanned takes a job out of the view's queue, and returns the index that it had.
func (b *batch) removePlanned(j *job) int {
	i := b.indexOf(j)
	b.view.Queue = shortlist.Without(b.view.Queue, i)
	return i
}

// indexOf returns where a planned job is in the view's queue.
func (b *batch) indexOf(j *job) int {
	const fewEnoughToScan = 512
	queue := b.view.Queue
	low, high := 0, len(queue)
	if queue[high-1] == j.BatchJob { // as one is that another has overtaken
		return high - 1
	}
	for high-low > fewEnoughToScan && queue[low] != j.BatchJob {
		mid := (low + high) / 2
		if b.jobs[queue[mid].ID].shown <= j.shown {
			low = mid
		} else {
			high = mid
		}
	}
	return low + slices.Index(queue[low:high], j.BatchJob)
}

// nodeSeconds returns the work that a job is expected to be.
func (b *batch) nodeSeconds(j *job) float64 {
	return float64(b.expectedDuration(j).Seconds() * b.nodesUsed(j))
}

// nodesUsed returns a job's width. On shared nodes its cores count as parts of the
// site's first node.
func (b *batch) nodesUsed(j *job) float64 {
	nodes, needs := float64(j.spec.Nodes), j.spec.Needs
	if b.config.Cluster != nil && !needs.Whole() && len(b.view.Nodes) > 0 {
		cores := needs.On(1).Cores * max(needs.Tasks, j.spec.Nodes)
		nodes = float64(cores) / float64(b.view.Nodes[0].Group.Capacity().Cores)
	}
	return nodes
}

// A backlog is a heap of jobs in the order of the queue.
type backlog struct {
	entries entries
	// nodeSeconds is the work that they are expected to be.
	nodeSeconds float64
	// unexplained has the jobs that have arrived since the last decision.
	unexplained []*job
}

func (q *backlog) len() int    { return len(q.entries) }
func (q *backlog) first() *job { return q.entries[0].job }

func (q *backlog) add(j *job, work float64) {
	j.place = backlogged
	q.nodeSeconds += work
	heap.Push(&q.entries, entry{j, work})
}

func (q *backlog) remove(j *job) {
	j.place = nowhere
	q.nodeSeconds -= heap.Remove(&q.entries, j.index).(entry).nodeSeconds
	if q.len() == 0 {
		q.nodeSeconds = 0 // whatever rounding has left
	}
}

type entry struct {
	job         *job
	nodeSeconds float64
}

// entries implements heap.Interface.
type entries []entry

func (h entries) Len() int           { return len(h) }
func (h entries) Less(i, j int) bool { return queueOrder(h[i].job, h[j].job) < 0 }

func (h entries) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].job.index, h[j].job.index = i, j
}

func (h *entries) Push(x any) {
	e := x.(entry)
	e.job.index = len(*h)
	*h = append(*h, e)
}

func (h *entries) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = entry{}
	*h = (*h)[:last]
	return e
}
