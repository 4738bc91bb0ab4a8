package protocol_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// FuzzEnvelopes decodes foreign bytes as the envelopes of a round, and each body
// as the message with the most kinds of field.
func FuzzEnvelopes(f *testing.F) {
	submit := &protocol.Submit{Jobs: []protocol.Job{{ID: "w!1", Nodes: 2, Work: protocol.Work{Flop: 1e9, Speedup: &protocol.Speedup{Serial: 0.1}}}}}
	body, err := protocol.Encode(submit)
	if err != nil {
		f.Fatal(err)
	}
	seed, err := protocol.Encode([]protocol.Envelope{{Time: 5, Step: 1, From: "a", Seq: 2, To: "b", Kind: submit.Kind(), Body: body}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte{0xdd, 0xff, 0xff, 0xff, 0xff})
	f.Add(bytes.Repeat([]byte{0x91}, 1000))
	f.Fuzz(func(t *testing.T, data []byte) {
		var (
			envelopes, again []protocol.Envelope
			before, after    runtime.MemStats
		)
		runtime.ReadMemStats(&before)
		err := protocol.Decode(data, &envelopes)
		for _, e := range envelopes {
			_ = protocol.Decode(e.Body, new(protocol.Submit))
		}
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(8<<20+1024*len(data)) {
			t.Fatalf("%d bytes took %d to decode", len(data), used)
		}
		if err != nil {
			return
		}
		first, err := protocol.Encode(envelopes)
		if err == nil {
			err = protocol.Decode(first, &again)
		}
		if second, _ := protocol.Encode(again); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("%x becomes %x: %v", first, second, err)
		}
	})
}
