package bus

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/nats-io/nats.go"
)

// A frame is a part of a request or a reply: its round, the part's index and
// the number of parts, all big-endian, and then the part's bytes.
type frame struct {
	round       uint64
	part, parts uint32
	data        []byte
}

const (
	frameHeader = 16
	// maxParts bounds what a forged frame can make us allocate.
	maxParts = 1 << 20
)

func parseFrame(b []byte) (f frame, ok bool) {
	if len(b) < frameHeader {
		return f, false
	}
	f = frame{binary.BigEndian.Uint64(b), binary.BigEndian.Uint32(b[8:]), binary.BigEndian.Uint32(b[12:]), b[frameHeader:]}
	return f, f.part < f.parts && f.parts <= maxParts
}

// publish sends data in frames that the server's max_payload allows.
func (c *Conn) publish(subject string, round uint64, data []byte) error {
	size := max(1, int(c.nats.MaxPayload())-frameHeader)
	parts := max(1, (len(data)+size-1)/size)
	if parts > maxParts {
		return errors.New("the bus's max_payload is too small")
	}
	b := make([]byte, 0, frameHeader+min(size, len(data)))
	for part := range parts {
		b = binary.BigEndian.AppendUint64(b[:0], round)
		b = binary.BigEndian.AppendUint32(b, uint32(part))
		b = binary.BigEndian.AppendUint32(b, uint32(parts))
		b = append(b, data[part*size:min((part+1)*size, len(data))]...)
		// A full buffer during a reconnection is one more way to lose a frame.
		if err := c.nats.Publish(subject, b); err != nil && !errors.Is(err, nats.ErrReconnectBufExceeded) {
			return err
		}
	}
	return nil
}

// An assembly gathers the frames of the newest round, in any order and from any
// number of attempts.
type assembly struct {
	round   uint64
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
	if f.round > a.round || int(f.parts) != len(a.parts) {
		*a = assembly{round: f.round, parts: make([][]byte, f.parts), missing: int(f.parts)}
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
