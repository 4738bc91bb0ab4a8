package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/protocol"
)

// version is the format that is written, and the newest that is read.
const version = 1

// errSuperseded says that another clock has taken the grid over.
var errSuperseded = errors.New("another clock has taken over this grid's ledger")

// A record is a message of the ledger's stream. It holds a value of any size, or
// names the object that does.
type record struct {
	Version int `msgpack:"version"`
	// Nonce tells a writer that got no answer whether the record is its own.
	Nonce  string `msgpack:"nonce"`
	Value  []byte `msgpack:"value"`
	Object string `msgpack:"object"`

	seq uint64
	// size is that of the value, once it is written or read.
	size int
}

// put appends a value to a subject whose last record has the sequence number
// after, which is 0 if there is none. With replace, it drops the earlier ones.
func (s *store) put(ctx context.Context, subject string, after uint64, value any, replace bool) (*record, error) {
	encoded, err := protocol.Encode(value)
	if err != nil {
		return nil, err
	}
	r := &record{Version: version, Nonce: s.writer + rand.Text()[:13], size: len(encoded)}
	if r.size <= s.messageSize() {
		r.Value = encoded
	} else {
		r.Object = recordObjects + r.Nonce
		if err := s.putObject(ctx, r.Object, encoded, nil); err != nil {
			return nil, err
		}
	}
	data, err := protocol.Encode(r)
	if err != nil {
		return nil, err
	}
	m := &nats.Msg{Subject: s.prefix + subject, Data: data}
	if replace {
		m = replacing(m.Subject, data)
	}
	r.seq, err = s.publishRecord(ctx, m, r.Nonce, after)
	if errors.Is(err, ErrFull) && r.Object != "" {
		return r, s.withdraw(ctx, subject, r, err)
	}
	return r, err
}

func (s *store) publishRecord(ctx context.Context, m *nats.Msg, nonce string, after uint64) (seq uint64, err error) {
	for {
		last, err := s.publish(ctx, s.records, m, after)
		if err != nil {
			return 0, err
		}
		found, err := parseRecord(last)
		switch {
		case err != nil:
			return 0, err
		case found.Nonce == nonce:
			return found.seq, nil
		case !strings.HasPrefix(found.Nonce, s.writer):
			return 0, errSuperseded
		}
		after = found.seq // a write that we had given up was stored after all
	}
}

// withdraw deletes the object of a record that found no room, and returns full.
// It returns nil if an earlier try has stored the record.
func (s *store) withdraw(ctx context.Context, subject string, r *record, full error) error {
	last, err := s.last(ctx, subject)
	if err != nil {
		return err
	}
	if last != nil && last.Nonce == r.Nonce {
		r.seq = last.seq
		return nil
	}
	return errors.Join(full, unlessFull(s.deleteObject(ctx, r.Object)))
}

// last returns the last record of a subject, or nil.
func (s *store) last(ctx context.Context, subject string) (*record, error) {
	q := query{LastOf: s.prefix + subject}
	if r, err := s.record(ctx, q); r != nil || err != nil {
		return r, err
	}
	// A server also finds nothing if it cannot read its disk. Its index knows better.
	if listed, err := s.subjects(ctx, s.records, q.LastOf); len(listed) == 0 {
		return nil, err
	}
	r, err := s.record(ctx, q)
	if r == nil && err == nil {
		err = fmt.Errorf("the bus cannot read the record %s", q.LastOf)
	}
	return r, err
}

// next returns the first record of a subject after a sequence number, or nil.
func (s *store) next(ctx context.Context, subject string, after uint64) (*record, error) {
	return s.record(ctx, query{NextOf: s.prefix + subject, From: after + 1})
}

func (s *store) record(ctx context.Context, q query) (*record, error) {
	m, err := s.get(ctx, s.records, q)
	if m == nil {
		return nil, err
	}
	return parseRecord(m)
}

// parseRecord returns a record without a value for a message that is not one.
func parseRecord(m *message) (*record, error) {
	r := new(record)
	err := protocol.Decode(m.Data, r)
	switch {
	case r.Version > version:
		return nil, fmt.Errorf("the ledger has version %d, and this release reads %d; use a newer Gridstage", r.Version, version)
	case err != nil:
		r = new(record)
	}
	r.seq, r.size = m.Seq, len(m.Data)
	return r, nil
}

// value decodes a record's value, or returns ErrLost.
func (s *store) value(ctx context.Context, r *record, value any) error {
	data := r.Value
	if r.Object != "" {
		o, err := s.findObject(ctx, r.Object)
		if err != nil {
			return err
		}
		if o != nil {
			r.size = int(o.Size)
		}
		if data, err = s.content(ctx, o); err != nil {
			return err
		}
	}
	if protocol.Decode(data, value) != nil {
		return ErrLost
	}
	return nil
}

// dropRecords removes those of a subject before a sequence number, and the objects that they name.
func (s *store) dropRecords(ctx context.Context, subject string, before uint64, objects ...string) error {
	err := s.purge(ctx, s.records, s.prefix+subject, before)
	for i := 0; i < len(objects) && err == nil; i++ {
		err = s.deleteObject(ctx, objects[i])
	}
	return err
}
