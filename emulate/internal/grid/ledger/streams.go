package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// LeastMaxBytes is the smallest Config.MaxBytes that leaves a grid room to work.
const LeastMaxBytes = 8_000_000

// defaultReplicas is for a server that takes more than one.
const defaultReplicas = 3

// recordBytes is the share of MaxBytes for records. The rest is for objects.
func (c *Config) recordBytes() int64 { return c.MaxBytes / 4 }

// An openRefusal is an error of opening the streams, with its cure.
type openRefusal struct{ error }

// openStreams finds or makes the stream of records and that of objects.
func (s *store) openStreams(ctx context.Context, c *Config) error {
	return s.retry(ctx, "open the ledger", func(ctx context.Context) (err error) {
		s.records, err = s.openStream(ctx, c.Replicas, jetstream.StreamConfig{
			Name: s.bucket, Subjects: []string{s.prefix + ">"}, MaxBytes: c.recordBytes(),
		})
		if err != nil {
			return withCure(err)
		}
		// This is how a bucket of NATS's object store is laid out.
		s.objects, err = s.openStream(ctx, c.Replicas, jetstream.StreamConfig{
			Name: "OBJ_" + s.bucket, Subjects: []string{s.pieceSubject(">"), s.infoSubjects()},
			MaxBytes: c.MaxBytes - c.recordBytes(), AllowDirect: true,
		})
		return withCure(err)
	})
}

// openStream changes the replicas and the size of an existing stream only if they are given.
func (s *store) openStream(ctx context.Context, replicas int, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return s.createStream(ctx, replicas, want)
	} else if err != nil {
		return nil, err
	}
	have := stream.CachedInfo().Config
	next := have
	next.Replicas, next.MaxBytes = cmp.Or(replicas, have.Replicas), cmp.Or(want.MaxBytes, have.MaxBytes)
	if next.Replicas == have.Replicas && next.MaxBytes == have.MaxBytes {
		return stream, nil
	}
	// The server would get below the new limit by dropping the oldest messages.
	if held := stream.CachedInfo().State.Bytes; want.MaxBytes > 0 && held > uint64(want.MaxBytes) {
		return nil, final{fmt.Errorf("--bus-max-bytes leaves %d MB for the stream %s, which holds %d MB; prune the grid first",
			want.MaxBytes/1e6, want.Name, held/1e6)}
	}
	next.Discard = jetstream.DiscardNew
	return s.js.UpdateStream(ctx, next)
}

func (s *store) createStream(ctx context.Context, replicas int, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas, config.Discard, config.AllowRollup = cmp.Or(replicas, defaultReplicas), jetstream.DiscardNew, true
	stream, err := s.js.CreateStream(ctx, config)
	// Only this answer tells a single server from a cluster. A leaf node has a cluster's name too.
	if codeOf(err) == codeNotClustered && replicas == 0 {
		config.Replicas = 1
		return s.js.CreateStream(ctx, config)
	}
	return stream, err
}

// withCure returns an openRefusal for an error that has a cure, and any other as it is.
func withCure(err error) error {
	var cure string
	switch code := codeOf(err); {
	case errors.Is(err, nats.ErrNoResponders), code == jetstream.JSErrCodeJetStreamNotEnabled:
		cure = "a standing grid needs JetStream; start the server with --jetstream"
	case code == jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		cure = "a standing grid needs JetStream; have it enabled for this account"
	case code == codeTooManyStreams:
		cure = "a grid needs two streams; delete one that is not used, or have the limit raised"
	case code == codeMaxBytesRequired:
		cure = "give --bus-max-bytes"
	case code == codeMaxBytesTooLarge:
		cure = "give a smaller --bus-max-bytes"
	case code == codeNoStorage, code == codeServerFull:
		cure = "give a smaller --bus-max-bytes or --bus-replicas, or have JetStream's limit raised"
	case code == codeNotClustered:
		cure = "give --bus-replicas 1"
	case code == codeNoPeers, code == codeNoTier:
		cure = "give a --bus-replicas and a --bus-max-bytes that the cluster and the account can hold"
	default:
		return err
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return openRefusal{fmt.Errorf("the bus says %q: %s", refusal.Description, cure)}
	}
	return openRefusal{fmt.Errorf("%w: %s", err, cure)}
}
