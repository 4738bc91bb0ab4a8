package clock

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A queue holds post-dated messages, and yields them by time and step.
//
// A source posts a page of jobs in order, so most messages come after all the others.
// Those wait in a plain line, and only the rest pay for the heap.
type queue struct {
	line      []entry // from head on
	head      int
	heap      []entry
	pushed    uint64
	withdrawn map[Withdrawal]bool // still among the entries, until they surface

	// peeked is the first message if that is known, and spare holds those that have been taken.
	peeked *posted
	spare  []*posted
	passed []entry // kept for its memory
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
	var message *posted
	if len(q.spare) > 0 {
		last := len(q.spare) - 1
		message, q.spare = q.spare[last], q.spare[:last]
	} else {
		message = new(posted)
	}
	message.Envelope, message.sent = *e, e.Time
	message.Time = e.Time.Add(latency)
	if q.peeked != nil && message.Time <= q.peeked.Time {
		q.peeked = nil
	}
	q.pushed++
	q.add(entry{message.Time, message.Step, q.pushed, message})
}

func (q *queue) add(e entry) {
	if q.head == len(q.line) || q.line[len(q.line)-1].before(&e) {
		if len(q.line) == cap(q.line) && q.head > len(q.line)/2 {
			q.line, q.head = slices.Delete(q.line, 0, q.head), 0
		}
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
	q.withdrawn[w], q.peeked = true, nil
}

// lineIsFirst reports whether the first entry, withdrawn or not, is in the line.
func (q *queue) lineIsFirst() bool {
	return q.head < len(q.line) && (len(q.heap) == 0 || q.line[q.head].before(&q.heap[0]))
}

// peek returns the first message, or nil.
func (q *queue) peek() *posted {
	if q.peeked == nil {
		q.peeked = q.surface()
	}
	return q.peeked
}

// surface drops the withdrawn messages that come first, and returns the one after them.
func (q *queue) surface() *posted {
	for {
		var first *posted
		switch {
		case q.lineIsFirst():
			first = q.line[q.head].posted
		case len(q.heap) > 0:
			first = q.heap[0].posted
		default:
			clear(q.withdrawn)
			return nil
		}
		if len(q.withdrawn) == 0 {
			return first
		}
		w := Withdrawal{From: first.From, At: first.sent, Seq: first.Seq}
		if !q.withdrawn[w] {
			return first
		}
		delete(q.withdrawn, w)
		q.drop()
	}
}

// maxSpare bounds what a burst of messages leaves behind.
const maxSpare = 4096

// drop forgets the first message, which must exist.
func (q *queue) drop() {
	message := q.pop().posted
	if len(q.spare) < maxSpare {
		message.Body, message.Message = nil, nil
		q.spare = append(q.spare, message)
	}
}

// pop removes the first entry, which must exist, and returns it.
func (q *queue) pop() entry {
	q.peeked = nil
	if q.lineIsFirst() {
		popped := q.line[q.head]
		q.line[q.head].posted = nil
		q.head++
		return popped
	}
	h, n := q.heap, len(q.heap)-1
	popped, last, i := h[0], h[n], 0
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

// all yields the messages in order, and keeps them. Those that it has passed go to
// the front of the line, so the heap's work for them is not done twice.
func (q *queue) all(yield func(*protocol.Envelope) bool) {
	passed := q.passed[:0]
	for first := q.peek(); first != nil && yield(&first.Envelope); first = q.peek() {
		passed = append(passed, q.pop())
	}
	if q.head < len(passed) {
		room := 2 * len(passed)
		q.line, q.head = slices.Concat(make([]entry, room), q.line[q.head:]), room
	}
	q.head -= len(passed)
	copy(q.line[q.head:], passed)
	clear(passed)
	q.passed, q.peeked = passed, nil
}
