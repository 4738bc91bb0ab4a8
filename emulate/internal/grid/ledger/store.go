package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// A store is the grid's two streams. Every message goes in by compare-and-set on
// its subject, and alone, so none is stored twice or out of order.
type store struct {
	conn             *nats.Conn
	js               jetstream.JetStream
	records, objects jetstream.Stream
	// bucket names the streams, and prefix begins the subject of each record.
	bucket, prefix string
	// writer begins the nonce of each record that this process writes.
	writer  string
	blocked func() error
	log     *zap.Logger

	outages outages
	// writing has the ids of the objects whose pieces are being stored.
	writing sync.Map
}

func openStore(ctx context.Context, conn *nats.Conn, c *Config) (*store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	s := &store{
		conn: conn, js: js, bucket: "gridstage_" + c.Grid, prefix: "gridstage-ledger." + c.Grid + ".",
		writer: rand.Text()[:13], blocked: c.Blocked, log: c.Log, outages: outages{all: map[*outage]bool{}},
	}
	return s, s.openStreams(ctx, c)
}

// messageSize is what surely fits in a message, beside its headers.
func (s *store) messageSize() int { return int(min(s.conn.MaxPayload()/2, api.ChunkSize)) }

// A message is one that a stream holds.
type message struct {
	Subject string    `json:"subject"`
	Seq     uint64    `json:"seq"`
	Data    []byte    `json:"data"`
	Time    time.Time `json:"time"`
}

// A query asks for the last message of a subject, or for the first from a sequence number on.
type query struct {
	LastOf string `json:"last_by_subj,omitempty"`
	NextOf string `json:"next_by_subj,omitempty"`
	From   uint64 `json:"seq,omitempty"`
}

// get returns a message, or nil if there is none.
func (s *store) get(ctx context.Context, stream jetstream.Stream, q query) (m *message, err error) {
	err = s.retry(ctx, "read the ledger", func(ctx context.Context) (err error) {
		m, err = s.find(ctx, stream, q)
		return err
	})
	return m, err
}

// find is one try of get. A server that is just closing its store also finds
// nothing, but only once.
func (s *store) find(ctx context.Context, stream jetstream.Stream, q query) (*message, error) {
	m, err := s.askLeader(ctx, stream, q)
	if m != nil || err != nil {
		return m, err
	}
	return s.askLeader(ctx, stream, q)
}

// askLeader is for answers that must be current. For objects, the client library
// asks any replica, and one that lags may miss a message or still have a deleted one.
func (s *store) askLeader(ctx context.Context, stream jetstream.Stream, q query) (*message, error) {
	request, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	reply, err := s.conn.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+stream.CachedInfo().Config.Name, request)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Message *message            `json:"message"`
		Error   *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return nil, answer.Error
	}
	return answer.Message, nil
}

// publish appends m to its subject, if the last message there has the sequence
// number after, which is 0 for none. It returns the subject's new last message.
// That is m, perhaps from a try whose answer was lost, unless another got there first.
func (s *store) publish(ctx context.Context, stream jetstream.Stream, m *nats.Msg, after uint64) (last *message, err error) {
	err = s.retry(ctx, "write to its store", func(ctx context.Context) error {
		if err := s.blocked(); err != nil {
			return final{fmt.Errorf("%w: %w", ErrFull, err)}
		}
		ack, err := s.js.PublishMsg(ctx, m, jetstream.WithExpectLastSequencePerSubject(after))
		if err == nil {
			last = &message{Subject: m.Subject, Seq: ack.Sequence, Data: m.Data}
		}
		if !isConflict(err) {
			return err
		}
		found, askErr := s.find(ctx, stream, query{LastOf: m.Subject})
		switch {
		case askErr != nil:
			return askErr
		case found == nil && after > 0:
			return final{errSuperseded}
		case found == nil || found.Seq == after:
			return err // an earlier try is still on its way
		}
		last = found
		return nil
	})
	return last, err
}

// replacing returns a message that drops the earlier ones of its subject.
func replacing(subject string, data []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}}
}

// purge drops the messages of a subject before a sequence number, or all for 0.
// It needs no room in an account.
func (s *store) purge(ctx context.Context, stream jetstream.Stream, subject string, before uint64) error {
	return s.retry(ctx, "delete from its store", func(ctx context.Context) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(before))
	})
}

// subjects lists those that match a pattern and have a message.
func (s *store) subjects(ctx context.Context, stream jetstream.Stream, pattern string) (counts map[string]uint64, err error) {
	err = s.retry(ctx, "read the ledger", func(ctx context.Context) error {
		// A handle caches what Info returns, and ours is shared.
		handle, err := s.js.Stream(ctx, stream.CachedInfo().Config.Name)
		if err != nil {
			return err
		}
		info, err := handle.Info(ctx, jetstream.WithSubjectFilter(pattern))
		if err == nil {
			counts = info.State.Subjects
		}
		return err
	})
	return counts, err
}

// unlessFull hides the error of a write that can be left for later.
func unlessFull(err error) error {
	if errors.Is(err, ErrFull) {
		return nil
	}
	return err
}
