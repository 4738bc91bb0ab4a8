package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Objects are stored as NATS's object store has them: pieces under a subject of
// their own, and then a description under the object's name. The client library
// does not write them for us, since it sends all pieces from one buffer. After a
// change of leader it repeats a piece with the bytes of another, and succeeds.

// ErrLost is in the error of reading something that is missing or damaged.
var ErrLost = errors.New("missing or damaged")

// An object is a stored description.
type object struct {
	jetstream.ObjectInfo
	seq uint64
}

func (s *store) pieceSubject(id string) string { return "$O." + s.bucket + ".C." + id }
func (s *store) infoSubjects() string          { return "$O." + s.bucket + ".M.>" }

func (s *store) infoSubject(name string) string {
	return "$O." + s.bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

func digestOf(data []byte) string {
	hash := sha256.New()
	hash.Write(data)
	return jetstream.GetObjectDigestValue(hash)
}

func parseObject(m *message) *object {
	o := &object{seq: m.Seq}
	if json.Unmarshal(m.Data, &o.ObjectInfo) != nil {
		o.Deleted = true
	}
	o.ModTime = m.Time
	return o
}

// findObject returns nil if nothing is stored under the name.
func (s *store) findObject(ctx context.Context, name string) (*object, error) {
	m, err := s.get(ctx, s.objects, query{LastOf: s.infoSubject(name)})
	if m == nil {
		return nil, err
	}
	return parseObject(m), nil
}

// allObjects yields the descriptions, oldest first.
func (s *store) allObjects(ctx context.Context) iter.Seq2[*object, error] {
	return func(yield func(*object, error) bool) {
		for from := uint64(1); ; {
			m, err := s.get(ctx, s.objects, query{NextOf: s.infoSubjects(), From: from})
			if err != nil {
				yield(nil, err)
			}
			if m == nil || !yield(parseObject(m), nil) {
				return
			}
			from = m.Seq + 1
		}
	}
}

// putObject stores data under a name, in the place of old, which may be nil.
func (s *store) putObject(ctx context.Context, name string, data []byte, old *object) error {
	info := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: s.bucket, NUID: rand.Text(), Size: uint64(len(data)), Digest: digestOf(data),
	}
	s.writing.Store(info.NUID, true)
	defer s.writing.Delete(info.NUID)
	var err error
	if info.Chunks, err = s.putPieces(ctx, info.NUID, data); err != nil {
		return errors.Join(err, unlessFull(s.dropPieces(ctx, info.NUID)))
	}
	description, err := json.Marshal(&info)
	if err != nil {
		return err
	}
	old = cmp.Or(old, new(object))
	last, err := s.publish(ctx, s.objects, replacing(s.infoSubject(name), description), old.seq)
	switch {
	case err != nil:
		// The description may be stored all the same, so only a sweep can tell whether the pieces are needed.
		return err
	case !bytes.Equal(last.Data, description):
		// One that we had given up was stored after all.
		return errors.Join(s.putObject(ctx, name, data, parseObject(last)), s.dropPieces(ctx, info.NUID))
	}
	return s.dropPieces(ctx, old.NUID)
}

// putPieces sends each piece only when the one before it is stored.
func (s *store) putPieces(ctx context.Context, id string, data []byte) (count uint32, err error) {
	var after uint64
	for piece := range slices.Chunk(data, s.messageSize()) {
		last, err := s.publish(ctx, s.objects, &nats.Msg{Subject: s.pieceSubject(id), Data: piece}, after)
		if err != nil {
			return 0, err
		}
		if !bytes.Equal(last.Data, piece) {
			return 0, fmt.Errorf("the store holds other bytes under %s than were sent", last.Subject)
		}
		after, count = last.Seq, count+1
	}
	return count, nil
}

func (s *store) dropPieces(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	return s.purge(ctx, s.objects, s.pieceSubject(id), 0)
}

// getObject returns the checked content of an object, or ErrLost.
func (s *store) getObject(ctx context.Context, name string) ([]byte, error) {
	o, err := s.findObject(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.content(ctx, o)
}

// content takes nil for an object that was not found.
func (s *store) content(ctx context.Context, o *object) ([]byte, error) {
	if o == nil || o.Deleted {
		return nil, ErrLost
	}
	// Any replica will do if its bytes are right, and it sends them without JSON around.
	data, err := s.gather(o, func(q query) (*message, error) { return s.askAnyReplica(ctx, q) })
	if err != nil {
		data, err = s.gather(o, func(q query) (*message, error) { return s.get(ctx, s.objects, q) })
	}
	return data, err
}

func (s *store) askAnyReplica(ctx context.Context, q query) (*message, error) {
	ctx, cancel := context.WithTimeout(ctx, firstTimeout)
	defer cancel()
	m, err := s.objects.GetMsg(ctx, q.From, jetstream.WithGetMsgSubject(q.NextOf))
	if err != nil {
		return nil, err
	}
	return &message{Seq: m.Sequence, Data: m.Data}, nil
}

func (s *store) gather(o *object, get func(query) (*message, error)) (data []byte, err error) {
	q := query{NextOf: s.pieceSubject(o.NUID), From: 1}
	for uint64(len(data)) < o.Size {
		m, err := get(q)
		switch {
		case m == nil:
			return nil, cmp.Or(err, ErrLost)
		case data == nil:
			data = slices.Grow(m.Data, max(0, int(o.Size)-len(m.Data)))
		default:
			data = append(data, m.Data...)
		}
		q.From = m.Seq + 1
	}
	if digestOf(data) != o.Digest {
		return nil, ErrLost
	}
	return data, nil
}

// deleteObject does nothing for no name, or for one that is not stored.
func (s *store) deleteObject(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	o, err := s.findObject(ctx, name)
	if o == nil {
		return err
	}
	return s.drop(ctx, o)
}

// drop removes the description first, so that none is ever without its pieces.
func (s *store) drop(ctx context.Context, o *object) error {
	if err := s.purge(ctx, s.objects, s.infoSubject(o.Name), o.seq+1); err != nil || o.Size == 0 && !o.Deleted {
		return err
	}
	return s.dropPieces(ctx, o.NUID)
}

// settledSubjects lists those of all objects, but for pieces that are still being added to.
func (s *store) settledSubjects(ctx context.Context) (map[string]uint64, error) {
	subjects, err := s.subjects(ctx, s.objects, ">")
	delete(subjects, s.pieceSubject(reserveName))
	for id := range s.writing.Range {
		delete(subjects, s.pieceSubject(fmt.Sprint(id)))
	}
	return subjects, err
}

// dropLoosePieces takes the settled subjects that a pass over all objects has not
// met. Pieces among them are left over from a write that was cut short, unless
// the pass has missed a description too.
func (s *store) dropLoosePieces(ctx context.Context, unmet map[string]uint64) error {
	for subject := range unmet {
		if !strings.HasPrefix(subject, s.pieceSubject("")) {
			return nil
		}
	}
	for subject := range unmet {
		if err := s.purge(ctx, s.objects, subject, 0); err != nil {
			return err
		}
	}
	return nil
}
