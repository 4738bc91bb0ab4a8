package protocol

import (
	"cmp"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

const envelopeFields = 8

// EncodeMsgpack writes e as the array [time, step, from, seq, to, kind, spawn,
// body]. The body is binary, so that whoever only carries it need not parse it.
func (e *Envelope) EncodeMsgpack(enc *msgpack.Encoder) error {
	return cmp.Or(
		e.Seal(),
		enc.EncodeArrayLen(envelopeFields),
		enc.EncodeInt(int64(e.Time)),
		enc.EncodeInt(int64(e.Step)),
		enc.EncodeString(string(e.From)),
		enc.EncodeUint(e.Seq),
		enc.EncodeString(string(e.To)),
		enc.EncodeString(e.Kind),
		enc.EncodeBool(e.Spawn),
		enc.EncodeBytes(e.Body),
	)
}

// DecodeMsgpack reads what EncodeMsgpack writes.
func (e *Envelope) DecodeMsgpack(dec *msgpack.Decoder) error {
	n, err := dec.DecodeArrayLen()
	if err != nil {
		return err
	}
	if n != envelopeFields {
		return fmt.Errorf("an envelope has %d fields, not %d", envelopeFields, n)
	}
	return dec.DecodeMulti(&e.Time, &e.Step, &e.From, &e.Seq, &e.To, &e.Kind, &e.Spawn, &e.Body)
}
