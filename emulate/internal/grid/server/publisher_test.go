package server

import (
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridstage/gridstage/protocol"
)

// A stuckOutlet publishes only when the test takes a message from it.
type stuckOutlet chan []byte

func (stuckOutlet) HasListeners() bool { return true }
func (stuckOutlet) Wanted(string) bool { return true }

func (o stuckOutlet) Publish(_ string, data []byte) error {
	o <- data
	return nil
}

func TestASlowListenerLosesMessagesAndHoldsNothingUp(t *testing.T) {
	const offered = 3 * maxUnpublished
	listener := make(stuckOutlet)
	p := startPublisher(t.Context(), listener)
	for range offered {
		p.offer([]protocol.Envelope{{Kind: "start", To: "site/a", Body: []byte{0x80}}})
	}
	var last publication
	for got := uint64(0); got+last.Dropped < offered; got++ {
		if err := msgpack.Unmarshal(<-listener, &last); err != nil {
			t.Fatal(err)
		}
	}
	if last.Dropped < offered-maxUnpublished-1 {
		t.Errorf("only %d messages were dropped", last.Dropped)
	}
}

func TestSubjectsHaveNoWildcards(t *testing.T) {
	if got := subjectOf(&protocol.Envelope{Kind: "nodes-changed", To: "koala/a.b *>"}); got != "messages.nodes-changed.koala.a_b___" {
		t.Error(got)
	}
}
