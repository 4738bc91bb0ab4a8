package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"

	"github.com/gridstage/gridstage/protocol"
)

// Digest is the hash of a sequence of messages, whatever the blocks they are in.
type Digest struct {
	hash   hash.Hash
	buffer []byte
}

// NewDigest returns the digest of no messages.
func NewDigest() *Digest { return &Digest{hash: sha256.New()} }

// Add appends a sealed message.
func (d *Digest) Add(e *protocol.Envelope) {
	d.buffer = appendFlat(d.buffer[:0], e)
	d.hash.Write(d.buffer)
}

// String returns the SHA-256 in hexadecimal.
func (d *Digest) String() string { return hex.EncodeToString(d.hash.Sum(nil)) }

// appendFlat appends a sealed message in the form that is hashed. Unlike a record, it
// depends on no other message.
func appendFlat(b []byte, e *protocol.Envelope) []byte {
	return append(appendFlatHead(b, e), e.Body...)
}

// appendFlatHead appends all of the flat form but the body.
func appendFlatHead(b []byte, e *protocol.Envelope) []byte {
	b = binary.AppendUvarint(b, uint64(e.Time))
	b = binary.AppendUvarint(b, uint64(e.Step))
	b = appendString(b, string(e.From))
	b = binary.AppendUvarint(b, e.Seq)
	b = appendString(b, string(e.To))
	b = appendString(b, e.Kind)
	word := uint64(len(e.Body)) << 1
	if e.Spawn {
		word |= 1
	}
	return binary.AppendUvarint(b, word)
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}
