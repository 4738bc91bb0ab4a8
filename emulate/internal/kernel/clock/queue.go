package clock

import (
	"github.com/gridstage/gridstage/protocol"
)

// A queue holds post-dated messages, and yields them by time and step.
//
// A source posts a page of jobs in order, so most messages come after all the others.
// Those wait in a plain line, and only the rest pay for the heap.
type queue struct {
	line, heap []entry
	pushed     uint64
	withdrawn  map[Withdrawal]bool // still among the entries, until they surface
}

// An entry has the keys of its message, so that ordering follows no pointer.
type entry struct {
	time protocol.Time
	step int
	// order settles the one tie that Envelope.Compare leaves: between two actors
	// that had the same address, one after the other.
	order uint64
	*posted
}

type posted struct {
	protocol.Envelope
	// sent is the time by which its sender knows the message, before latency.
	sent protocol.Time
}

func (a *entry) before(b *entry) bool {
	switch {
	case a.time != b.time:
		return a.time < b.time
	case a.step != b.step:
		return a.step < b.step
	}
	return a.order < b.order
}

func (q *queue) push(e *protocol.Envelope, latency protocol.Duration) {
	q.pushed++
	message := &posted{Envelope: *e, sent: e.Time}
	message.Time = e.Time.Add(latency)
	q.add(entry{message.Time, message.Step, q.pushed, message})
}

func (q *queue) add(e entry) {
	if len(q.line) == 0 || q.line[len(q.line)-1].before(&e) {
		q.line = append(q.line, e)
		return
	}
	q.heap = append(q.heap, e)
	i := len(q.heap) - 1
	for ; i > 0 && e.before(&q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = e
}

func (q *queue) withdraw(w Withdrawal) {
	if q.withdrawn == nil {
		q.withdrawn = map[Withdrawal]bool{}
	}
	q.withdrawn[w] = true
}

// first returns the first entry, withdrawn or not, or nil.
func (q *queue) first() *entry {
	switch {
	case len(q.line) > 0 && (len(q.heap) == 0 || q.line[0].before(&q.heap[0])):
		return &q.line[0]
	case len(q.heap) > 0:
		return &q.heap[0]
	}
	return nil
}

// peek returns the first message, or nil.
func (q *queue) peek() *protocol.Envelope {
	for first := q.first(); first != nil; first = q.first() {
		if len(q.withdrawn) == 0 {
			return &first.Envelope
		}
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

// pop removes the first entry, which must exist, and returns it.
func (q *queue) pop() entry {
	first := q.first()
	popped := *first
	if len(q.line) > 0 && first == &q.line[0] {
		q.line[0], q.line = entry{}, q.line[1:]
		return popped
	}
	h, n := q.heap, len(q.heap)-1
	last, i := h[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h[child+1].before(&h[child]) {
			child++
		}
		if !h[child].before(&last) {
			break
		}
		h[i], i = h[child], child
	}
	h[i], h[n], q.heap = last, entry{}, h[:n]
	return popped
}

// instants returns the messages of the first instants, as long as all of an
// instant suit and there are at most n. They stay in the queue.
func (q *queue) instants(n int, suits func(*protocol.Envelope) bool) []protocol.Envelope {
	var taken []entry
	next := q.peek()
	for ; next != nil && len(taken) < n && suits(next); next = q.peek() {
		taken = append(taken, q.pop())
	}
	whole := make([]protocol.Envelope, 0, len(taken))
	for _, e := range taken {
		q.add(e)
		if next == nil || e.time < next.Time {
			whole = append(whole, e.Envelope)
		}
	}
	return whole
}
