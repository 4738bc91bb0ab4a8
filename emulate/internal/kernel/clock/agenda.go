package clock

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// An Agenda holds the messages and wake-ups that are still to come, and divides them
// into steps. It is the one place where their order is decided: the clock has that of
// the whole grid, and actors that play ahead have one of their own.
type Agenda struct {
	latency func(from, to protocol.Address) protocol.Duration
	now     protocol.Time
	step    int // the next one to take at this instant
	wakeUps uint64

	later    queue
	next     []protocol.Envelope // due in the next step
	settling []Settling
	taken    []protocol.Envelope // the last step, whose memory the one after next gets
}

// Restart empties the agenda and puts it within an instant, whose first step is over.
func (a *Agenda) Restart(now protocol.Time) {
	for a.later.peek() != nil {
		a.later.drop()
	}
	a.now, a.step, a.next, a.settling = now, 1, a.next[:0], a.settling[:0]
}

// Next returns the time and number of the next step. The time is Never if
// nothing can happen any more.
func (a *Agenda) Next() (protocol.Time, int) {
	if len(a.next) > 0 || len(a.settling) > 0 {
		return a.now, a.step
	}
	if first := a.later.peek(); first != nil {
		return first.Time, first.Step
	}
	return protocol.Never, 0
}

// Take removes the next step, which must exist, and returns its messages in order. When
// there is no ordinary one, they are the wake-ups of the lowest level. The slice holds
// until the next call.
func (a *Agenda) Take() []protocol.Envelope {
	a.now, a.step = a.Next()
	step := a.next
	clear(a.taken) // or the longest step would keep its messages in memory
	a.next = a.taken[:0]
	for first := a.later.peek(); first != nil && first.Time == a.now && first.Step == a.step; first = a.later.peek() {
		step = append(step, first.Envelope)
		a.later.drop()
	}
	if len(step) == 0 {
		step = a.wake(step)
	}
	for i := 1; i < len(step); i++ {
		if step[i-1].Compare(&step[i]) > 0 {
			slices.SortStableFunc(step, func(e, f protocol.Envelope) int { return e.Compare(&f) })
			break
		}
	}
	a.taken = step
	a.step++
	return step
}

func (a *Agenda) wake(step []protocol.Envelope) []protocol.Envelope {
	if len(a.settling) > 1 {
		slices.SortFunc(a.settling, func(s, t Settling) int {
			return cmp.Or(cmp.Compare(s.Level, t.Level), cmp.Compare(s.Actor, t.Actor))
		})
		a.settling = slices.Compact(a.settling)
	}
	wakeUp := &protocol.Settled{}
	for _, s := range a.settling {
		if s.Level != a.settling[0].Level {
			break
		}
		a.wakeUps++
		step = append(step, protocol.Envelope{
			Time: a.now, Step: a.step, From: protocol.Clock, Seq: a.wakeUps, To: s.Actor, Kind: wakeUp.Kind(), Message: wakeUp,
		})
	}
	a.settling = a.settling[:copy(a.settling, a.settling[len(step):])]
	return step
}

// Post adds a message that an actor has sent in the last step.
func (a *Agenda) Post(e *protocol.Envelope) {
	var latency protocol.Duration
	if a.latency != nil && !e.Spawn {
		latency = a.latency(e.From, e.To)
	}
	if e.Time > a.now || latency > 0 {
		a.later.push(e, latency)
		return
	}
	a.next = append(a.next, *e)
	a.next[len(a.next)-1].Step = a.step
}

// Withdraw takes a post-dated message back.
func (a *Agenda) Withdraw(w Withdrawal) { a.later.withdraw(w) }

// Settle adds requests to be woken.
func (a *Agenda) Settle(requests []Settling) { a.settling = append(a.settling, requests...) }

// Settling returns the open requests to be woken, in no order.
func (a *Agenda) Settling() []Settling { return a.settling }

// PostDated yields the post-dated messages by time and step. The caller may Seal and
// Open them, but not keep them or change the agenda meanwhile.
func (a *Agenda) PostDated() iter.Seq[*protocol.Envelope] { return a.later.all }

// HasLatency reports whether a message may arrive later than its sender has said.
func (a *Agenda) HasLatency() bool { return a.latency != nil }
