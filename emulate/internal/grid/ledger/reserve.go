package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// reserveSize is how much of each stream is kept from files.
const reserveSize = 512 << 10

const reserveName = "reserve"

// A reserve is filler that gives way to records when the store is full. So a full
// grid can still end, cancel and forget jobs. It takes no file until the reserve is back.
type reserve struct {
	wanted bool

	mu   sync.Mutex
	held bool
}

func (s *store) reserveSubjects() map[string]jetstream.Stream {
	return map[string]jetstream.Stream{s.prefix + reserveName: s.records, s.pieceSubject(reserveName): s.objects}
}

// HoldReserve returns ErrFull if there is no room for the reserve, and so none for files.
func (l *Ledger) HoldReserve(ctx context.Context) error {
	l.reserve.mu.Lock()
	defer l.reserve.mu.Unlock()
	if l.reserve.held || !l.reserve.wanted {
		return nil
	}
	err := l.store.fillReserve(ctx)
	if errors.Is(err, ErrFull) {
		return errors.Join(err, unlessFull(l.store.dropReserve(ctx)))
	}
	l.reserve.held = err == nil
	return err
}

// fillReserve adds to what an earlier start has left.
func (s *store) fillReserve(ctx context.Context) error {
	filler := make([]byte, min(reserveSize, s.messageSize()))
	for subject, stream := range s.reserveSubjects() {
		counts, err := s.subjects(ctx, stream, subject)
		if err != nil {
			return err
		}
		last := new(message)
		for size := int(counts[subject]) * len(filler); size < reserveSize; size += len(filler) {
			if last, err = s.publish(ctx, stream, &nats.Msg{Subject: subject, Data: filler}, last.Seq); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *store) dropReserve(ctx context.Context) error {
	for subject, stream := range s.reserveSubjects() {
		if err := s.purge(ctx, stream, subject, 0); err != nil {
			return err
		}
	}
	return nil
}

// put writes a record, and gives up the reserve if it must.
func (l *Ledger) put(ctx context.Context, subject string, after uint64, value any, replace bool) (*record, error) {
	r, err := l.store.put(ctx, subject, after, value, replace)
	if !errors.Is(err, ErrFull) || !l.reserve.wanted {
		return r, err
	}
	l.reserve.mu.Lock()
	defer l.reserve.mu.Unlock()
	l.reserve.held = false
	if err := l.store.dropReserve(ctx); err != nil {
		return nil, err
	}
	return l.store.put(ctx, subject, after, value, replace)
}
