package bus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/nats-io/nats.go"
)

// A frame is a part of a request or a reply: its round, the part's index, the
// number of parts and the size of all but the last, each big-endian, and then the
// part's bytes.
type frame struct {
	round             uint64
	part, parts, size uint32
	data              []byte
}

const (
	frameHeader = 20
	// maxParts bounds what a forged frame can make us allocate.
	maxParts = 1 << 20
)

func parseFrame(b []byte) (f frame, ok bool) {
	if len(b) < frameHeader {
		return f, false
	}
	be := binary.BigEndian
	f = frame{be.Uint64(b), be.Uint32(b[8:]), be.Uint32(b[12:]), be.Uint32(b[16:]), b[frameHeader:]}
	return f, f.part < f.parts && f.parts <= maxParts
}

func (f frame) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(b, f.round)
	for _, n := range [...]uint32{f.part, f.parts, f.size} {
		b = binary.BigEndian.AppendUint32(b, n)
	}
	return append(b, f.data...)
}

// publish sends data in frames that the server's max_payload allows.
func (c *Conn) publish(subject string, round uint64, data []byte) error {
	size := max(1, int(c.nats.MaxPayload())-frameHeader)
	parts := max(1, (len(data)+size-1)/size)
	if parts > maxParts {
		return errors.New("the bus's max_payload is too small")
	}
	b := make([]byte, 0, frameHeader+min(size, len(data)))
	// A reader that falls behind loses the end of a burst. Each attempt therefore
	// begins at another part.
	first := rand.IntN(parts)
	for i := range parts {
		part := (first + i) % parts
		f := frame{round, uint32(part), uint32(parts), uint32(size), data[part*size : min((part+1)*size, len(data))]}
		// Any other error, such as a broken socket or a full buffer during a
		// reconnection, is one more way to lose a frame.
		err := c.nats.Publish(subject, f.append(b))
		if errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, nats.ErrBadSubject) {
			return c.explain(err)
		}
	}
	return nil
}

// An assembly gathers the frames of the newest round, in any order and from any
// number of attempts.
type assembly struct {
	round   uint64
	size    uint32
	parts   [][]byte
	missing int
}

// add returns the whole data when f completes it.
func (a *assembly) add(f frame) (data []byte, whole bool) {
	if f.round < a.round {
		return nil, false
	}
	if f.parts == 1 {
		*a = assembly{round: f.round}
		return f.data, true
	}
	// A server with another max_payload cuts the same data in other places.
	if f.round > a.round || f.size != a.size || int(f.parts) != len(a.parts) {
		*a = assembly{round: f.round, size: f.size, parts: make([][]byte, f.parts), missing: int(f.parts)}
	}
	if a.parts[f.part] == nil {
		a.parts[f.part] = f.data
		a.missing--
	}
	if a.missing > 0 {
		return nil, false
	}
	data, a.parts = bytes.Join(a.parts, nil), nil
	return data, true
}
