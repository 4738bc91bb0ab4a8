package trace

import (
	"context"
	"iter"

	"github.com/gridstage/gridstage/protocol"
)

// Messages is a sequence of recorded messages. An error ends it. The Envelope is
// reused for the next message, but its Body is not.
type Messages = iter.Seq2[*protocol.Envelope, error]

// A Series reads traces one after the other: that of a run, or the segments of a
// standing grid.
type Series struct {
	Paths []string
	// Cut holds a sentence for each trace that Messages found cut short.
	Cut []string
}

// Messages yields the messages from a time on, until ctx is done.
func (s *Series) Messages(ctx context.Context, from protocol.Time) Messages {
	return s.Between(ctx, from, protocol.Never)
}

// Between is like Messages, but leaves each trace after the time to.
func (s *Series) Between(ctx context.Context, from, to protocol.Time) Messages {
	return func(yield func(*protocol.Envelope, error) bool) {
		s.Cut = nil
		for _, path := range s.Paths {
			if !s.read(ctx, path, from, to, yield) {
				return
			}
		}
	}
}

func (s *Series) read(ctx context.Context, path string, from, to protocol.Time, yield func(*protocol.Envelope, error) bool) bool {
	r, err := Open(path)
	if err != nil {
		yield(nil, err)
		return false
	}
	defer r.Close()
	for e, err := range r.Messages(from) {
		if err == nil && e.Time > to {
			break
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if !yield(e, err) || err != nil {
			return false
		}
	}
	if cut := r.Cut(); cut != "" {
		s.Cut = append(s.Cut, cut)
	}
	return true
}
