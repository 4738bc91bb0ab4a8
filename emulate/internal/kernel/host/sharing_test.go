package host_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A meddler is a user's actor that changes what it gets, and what it has sent.
type meddler struct{}

func (*meddler) Kind() string { return "meddler" }

func (*meddler) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	cancel := msg.(*protocol.Cancel)
	ctx.Send(from, cancel)
	cancel.Job = "changed"
	return nil
}

func TestAUsersActorSharesNoMessage(t *testing.T) {
	registry := new(actors.Registry)
	registry.Messages(&protocol.Cancel{})
	actors.Register(registry, func(_ actors.Context, m *meddler) (actors.Actor, error) { return m, nil })
	given := &protocol.Cancel{Job: "A"}
	e := protocol.Envelope{From: "a", To: "m", Kind: given.Kind(), Message: given}
	if err := e.Seal(); err != nil {
		t.Fatal(err)
	}
	round := &clock.Round{Envelopes: []protocol.Envelope{{To: "m", Spawn: true, Message: new(meddler)}, e}}
	var effects clock.Effects
	if err := host.New(host.Config{Registry: registry}).Play(t.Context(), round, &effects); err != nil || len(effects.Sends) != 1 {
		t.Fatalf("it did %+v, %v", effects, err)
	}
	sent, err := protocol.Open[protocol.Cancel](&effects.Sends[0])
	if err != nil || given.Job != "A" || sent.Job != "A" {
		t.Errorf("others see %+v and %+v, %v", given, sent, err)
	}
}
