package main

import (
	"testing"

	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/protocol"
)

func TestHistoryShortensTheWait(t *testing.T) {
	// The last two jobs wait 20 and 40 minutes, or 21 and 10 if Ann's goes first.
	for order, total := range map[string]protocol.Duration{"none": 60, "shortest-first": 60, "predicted": 31} {
		s, err := emulate.Load(newRegistry(), "scenario.yaml", "batch.order="+order)
		if err != nil {
			t.Fatal(err)
		}
		result, err := emulate.Run(t.Context(), s, "")
		if err != nil {
			t.Fatal(err)
		}
		want := total * protocol.Minute / 4
		if result.MeanWait != want {
			t.Errorf("with order %s the mean wait is %v, want %v", order, result.MeanWait, want)
		}
	}
}
