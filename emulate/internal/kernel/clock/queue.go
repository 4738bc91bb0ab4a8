package clock

import (
	"cmp"
	"container/heap"

	"github.com/gridstage/gridstage/protocol"
)

// A queue holds post-dated messages, and yields them by time and step.
type queue struct {
	entries   entries
	pushed    uint64
	withdrawn map[Withdrawal]bool // still among the entries, until they surface
}

type entry struct {
	protocol.Envelope
	// sent is the time by which its sender knows the message, before latency.
	sent protocol.Time
	// order settles the one tie that Envelope.Compare leaves: between two actors
	// that had the same address, one after the other.
	order uint64
}

func (q *queue) push(e *protocol.Envelope, latency protocol.Duration) {
	q.pushed++
	queued := &entry{Envelope: *e, sent: e.Time, order: q.pushed}
	queued.Time = e.Time.Add(latency)
	heap.Push(&q.entries, queued)
}

func (q *queue) withdraw(w Withdrawal) {
	if q.withdrawn == nil {
		q.withdrawn = map[Withdrawal]bool{}
	}
	q.withdrawn[w] = true
}

// peek returns the first message, or nil.
func (q *queue) peek() *protocol.Envelope {
	for len(q.entries) > 0 {
		first := q.entries[0]
		w := Withdrawal{From: first.From, At: first.sent, Seq: first.Seq}
		if !q.withdrawn[w] {
			return &first.Envelope
		}
		delete(q.withdrawn, w)
		q.pop()
	}
	clear(q.withdrawn)
	return nil
}

func (q *queue) pop() { heap.Pop(&q.entries) }

// instants returns the messages of the first instants, as long as all of an
// instant suit and there are at most n. They stay in the queue.
func (q *queue) instants(n int, suits func(*protocol.Envelope) bool) []protocol.Envelope {
	var taken []*entry
	next := q.peek()
	for ; next != nil && len(taken) < n && suits(next); next = q.peek() {
		taken = append(taken, heap.Pop(&q.entries).(*entry))
	}
	whole := make([]protocol.Envelope, 0, len(taken))
	for _, e := range taken {
		heap.Push(&q.entries, e)
		if next == nil || e.Time < next.Time {
			whole = append(whole, e.Envelope)
		}
	}
	return whole
}

// entries implements heap.Interface.
type entries []*entry

func (h entries) Len() int      { return len(h) }
func (h entries) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *entries) Push(x any)   { *h = append(*h, x.(*entry)) }

func (h entries) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.Time != b.Time {
		return a.Time < b.Time
	}
	return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.order, b.order)) < 0
}

func (h *entries) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
