package pool

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// catchUpBytes is about how much of the past goes into one request.
const catchUpBytes = 256 << 10

// A member is a living actor.
type member struct {
	group *group
	born  stamp
	sent  runningHash
}

// A stamp is a place in the order of delivery.
type stamp struct {
	time protocol.Time
	step int
}

func stampOf(e *protocol.Envelope) stamp { return stamp{e.Time, e.Step} }

func (s stamp) before(t stamp) bool { return s.time < t.time || s.time == t.time && s.step < t.step }

// A runningHash covers all that an actor has sent.
type runningHash uint64

var hashSeed = maphash.MakeSeed()

func (h *runningHash) add(e *protocol.Envelope) {
	type link struct {
		before runningHash
		time   protocol.Time
		to     protocol.Address
		kind   string
		body   uint64
	}
	*h = runningHash(maphash.Comparable(hashSeed, link{*h, e.Time, e.To, e.Kind, maphash.Bytes(hashSeed, e.Body)}))
}

// catchUp feeds a new process the messages that its actors got before a
// step. What they send in reply was sent long ago: it is checked and dropped.
// Once it returns, the process is known to have come up.
func (g *group) catchUp(ctx context.Context, now stamp) error {
	p, oldest := g.pool, now.time
	resent := map[protocol.Address]*runningHash{}
	for _, a := range g.members {
		born := p.members[a].born
		if born.before(now) {
			resent[a] = new(runningHash)
			oldest = min(oldest, born.time)
		}
	}
	// The history is one file for all groups, so do not hold it while a process starts.
	if err := g.feed(ctx, &request{Past: true}, resent); err != nil || len(resent) == 0 {
		return err
	}
	p.historyMu.Lock()
	defer p.historyMu.Unlock()

	past, size := &request{Past: true}, 0
	for e, err := range p.config.HistorySince(oldest) {
		if err != nil {
			return fmt.Errorf("catch up %s: %w", g.members[0], err)
		}
		if !stampOf(e).before(now) {
			break
		}
		if resent[e.To] == nil || stampOf(e).before(p.members[e.To].born) {
			continue
		}
		past.Step = append(past.Step, *e)
		past.Step[len(past.Step)-1].Body = slices.Clone(e.Body)
		size += len(e.Body) + 64
		if size >= catchUpBytes {
			if err := g.feed(ctx, past, resent); err != nil {
				return err
			}
			past.Step, size = past.Step[:0], 0
		}
	}
	if err := g.feed(ctx, past, resent); err != nil {
		return err
	}
	for _, a := range g.members {
		if h := resent[a]; h != nil && *h != p.members[a].sent {
			return fmt.Errorf("actor %s is not deterministic: rebuilt at %v from the same messages, it sent other ones", a, now.time)
		}
	}
	return nil
}

func (g *group) feed(ctx context.Context, past *request, resent map[protocol.Address]*runningHash) error {
	effects, err := g.call(ctx, past)
	if err != nil {
		return err
	}
	failure := effects.Failure
	if failure != nil {
		return fmt.Errorf("actor %s is not deterministic: rebuilt from the same messages, it failed at %v: %s", failure.Actor, failure.Time, failure.Cause)
	}
	for i := range effects.Sends {
		e := &effects.Sends[i]
		if h := resent[e.From]; h != nil {
			h.add(e)
		}
	}
	return nil
}
