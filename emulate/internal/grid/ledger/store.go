package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// version is the format that is written, and the newest that is read.
const version = 1

const (
	// A try that gets no answer within firstTimeout is made again with twice as
	// long, so that a lost message costs little and a slow disk still gets through.
	firstTimeout = 5 * time.Second
	lastTimeout  = 5 * time.Minute
)

// errSuperseded says that another clock has taken the grid over.
var errSuperseded = errors.New("another clock has taken over this grid's ledger")

// A store keeps values of any size under subjects, by compare-and-set.
type store struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	stream  jetstream.Stream
	objects jetstream.ObjectStore
	// blobs is the stream underneath the objects.
	blobs  jetstream.Stream
	bucket string
	prefix string
	log    *zap.Logger
}

// A record is a message of the stream. It holds its value, or names the object that does.
type record struct {
	Version int `msgpack:"version"`
	// Nonce tells a writer that got no answer whether the record is its own.
	Nonce  string `msgpack:"nonce"`
	Value  []byte `msgpack:"value"`
	Object string `msgpack:"object"`

	seq uint64
}

func openStore(ctx context.Context, conn *nats.Conn, grid string, log *zap.Logger) (*store, error) {
	s := &store{conn: conn, bucket: "gridstage_" + grid, prefix: "gridstage-ledger." + grid + ".", log: log}
	var err error
	if s.js, err = jetstream.New(conn); err != nil {
		return nil, err
	}
	replicas := 1
	if conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	return s, s.retry(ctx, "open the ledger", func(ctx context.Context) (err error) {
		if s.stream, err = s.js.Stream(ctx, s.bucket); errors.Is(err, jetstream.ErrStreamNotFound) {
			s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
				Name: s.bucket, Subjects: []string{s.prefix + ">"}, Replicas: replicas, AllowRollup: true,
			})
		}
		if err != nil {
			return err
		}
		if s.objects, err = s.js.ObjectStore(ctx, s.bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
			s.objects, err = s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: s.bucket, Replicas: replicas})
		}
		if err == nil {
			s.blobs, err = s.js.Stream(ctx, "OBJ_"+s.bucket)
		}
		return err
	})
}

// final marks an error that trying again will not cure.
type final struct{ error }

// retry tries until it succeeds. A cluster that elects a leader, or a full disk,
// stops the grid for a while but loses nothing.
func (s *store) retry(ctx context.Context, what string, try func(context.Context) error) error {
	for tries, timeout := 1, firstTimeout; ; tries++ {
		bounded, cancel := context.WithTimeout(ctx, timeout)
		err := try(bounded)
		if bounded.Err() != nil {
			timeout = min(2*timeout, lastTimeout)
		}
		cancel()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		switch {
		case err == nil:
			return nil
		case s.conn.IsClosed(), errors.Is(err, nats.ErrMaxPayload),
			errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return fmt.Errorf("%s: %w", what, err)
		case tries&(tries-1) == 0 && ctx.Err() == nil:
			s.log.Warn("cannot "+what+" yet", zap.Error(err))
		}
		if err := api.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

// put appends a value to a subject whose last record has the sequence number
// after, which is 0 if there is none. With replace, it drops the earlier ones.
func (s *store) put(ctx context.Context, subject string, after uint64, value any, replace bool) (r *record, size int, err error) {
	r = &record{Version: version, Nonce: rand.Text()}
	if r.Value, err = protocol.Encode(value); err != nil {
		return nil, 0, err
	}
	if size = len(r.Value); size > s.messageSize() {
		r.Object = recordObjects + r.Nonce
		if err := s.putObject(ctx, r.Object, r.Value); err != nil {
			return nil, 0, err
		}
		r.Value = nil
	}
	data, err := protocol.Encode(r)
	if err != nil {
		return nil, 0, err
	}
	return r, size, s.retry(ctx, "write the ledger", func(ctx context.Context) error {
		m := &nats.Msg{Subject: s.prefix + subject, Data: data, Header: nats.Header{}}
		if replace {
			m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
		}
		ack, err := s.js.PublishMsg(ctx, m, jetstream.WithExpectLastSequencePerSubject(after))
		if err == nil {
			r.seq = ack.Sequence
			return nil
		}
		if refusal, ok := errors.AsType[*jetstream.APIError](err); !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
			return err
		}
		last, lastErr := s.decode(s.stream.GetLastMsgForSubject(ctx, m.Subject))
		switch {
		case lastErr != nil:
			return lastErr
		case last != nil && last.seq == after:
			return err // an earlier try is still on its way
		case last == nil || last.Nonce != r.Nonce:
			return final{errSuperseded}
		}
		r.seq = last.seq
		return nil
	})
}

// messageSize is what surely fits in a message, beside its headers.
func (s *store) messageSize() int { return int(min(s.conn.MaxPayload()/2, api.ChunkSize)) }

// last returns the last record of a subject, or nil.
func (s *store) last(ctx context.Context, subject string) (r *record, err error) {
	err = s.retry(ctx, "read the ledger", func(ctx context.Context) (err error) {
		r, err = s.decode(s.stream.GetLastMsgForSubject(ctx, s.prefix+subject))
		return err
	})
	return r, err
}

// next returns the first record of a subject after a sequence number, or nil.
func (s *store) next(ctx context.Context, subject string, after uint64) (r *record, err error) {
	err = s.retry(ctx, "read the ledger", func(ctx context.Context) (err error) {
		r, err = s.decode(s.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(s.prefix+subject)))
		return err
	})
	return r, err
}

func (s *store) decode(m *jetstream.RawStreamMsg, err error) (*record, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &record{seq: m.Sequence}
	if err := protocol.Decode(m.Data, r); err != nil {
		return nil, final{fmt.Errorf("record %d of the ledger: %w", m.Sequence, err)}
	}
	if r.Version > version {
		return nil, final{fmt.Errorf("the ledger has version %d, and this release reads %d; use a newer Gridstage", r.Version, version)}
	}
	return r, nil
}

// value decodes a record's value, and returns its size.
func (s *store) value(ctx context.Context, r *record, value any) (size int, err error) {
	data := r.Value
	if r.Object != "" {
		if data, err = s.getObject(ctx, r.Object); err != nil {
			return 0, err
		}
	}
	return len(data), protocol.Decode(data, value)
}

// subjects lists those that match a pattern and have a record.
func (s *store) subjects(ctx context.Context, pattern string) (subjects []string, err error) {
	err = s.retry(ctx, "read the ledger", func(ctx context.Context) error {
		// A handle caches what Info returns, and ours is shared.
		stream, err := s.js.Stream(ctx, s.bucket)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.prefix+pattern))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			subjects = append(subjects, subject[len(s.prefix):])
		}
		return nil
	})
	return subjects, err
}

// purge drops the records of a subject before a sequence number, and the objects
// that they name.
func (s *store) purge(ctx context.Context, subject string, before uint64, objects ...string) error {
	err := s.retry(ctx, "trim the ledger", func(ctx context.Context) error {
		return s.stream.Purge(ctx, jetstream.WithPurgeSubject(s.prefix+subject), jetstream.WithPurgeSequence(before))
	})
	for _, name := range objects {
		err = errors.Join(err, s.deleteObject(ctx, name))
	}
	return err
}

func (s *store) putObject(ctx context.Context, name string, data []byte) error {
	return s.retry(ctx, "store a file", func(ctx context.Context) error {
		options := &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(s.messageSize(), len(data)+1))}
		_, err := s.objects.Put(ctx, jetstream.ObjectMeta{Name: name, Opts: options}, bytes.NewReader(data))
		return err
	})
}

func (s *store) getObject(ctx context.Context, name string) (data []byte, err error) {
	misses := 0
	err = s.retry(ctx, "read a file", func(ctx context.Context) (err error) {
		data, err = s.objects.GetBytes(ctx, name)
		// A replica that lags may not have it yet.
		if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) {
			if misses++; misses > 8 {
				return final{fmt.Errorf("the stored file %s: %w", name, err)}
			}
		}
		return err
	})
	return data, err
}

// deleteObject also drops the marker that JetStream leaves, of which there would
// be ever more. It does nothing for no name.
func (s *store) deleteObject(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	return s.retry(ctx, "delete a file", func(ctx context.Context) error {
		if err := s.objects.Delete(ctx, name); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		marker := "$O." + s.bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
		return s.blobs.Purge(ctx, jetstream.WithPurgeSubject(marker))
	})
}
