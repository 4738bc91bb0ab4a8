package runcmd

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

func TestSlowRunNamesDepthOnce(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		policy, order string
		depth, queued int
		forecasts     bool
		speed         float64
		perStart      time.Duration
		want          string
	}{
		"deep and slow":      {policy: "conservative", queued: 9000, perStart: 10 * ms, want: "site a plans for all its 8500 or so queued jobs"},
		"deep and quick":     {policy: "easy", queued: 20_000, perStart: ms / 2},
		"short and slow":     {policy: "conservative", queued: 400, perStart: 100 * ms},
		"soon short":         {policy: "conservative", queued: 600, perStart: 20 * ms},
		"bounded":            {policy: "conservative", depth: 500, queued: 9000, perStart: 10 * ms},
		"held back":          {policy: "conservative", queued: 9000, speed: 100, perStart: 10 * ms},
		"plain EASY":         {policy: "easy", queued: 9000, perStart: 10 * ms, want: "site a plans for all"},
		"EASY that sorts":    {policy: "easy", order: "multifactor", queued: 9000, perStart: 10 * ms, want: "batch.depth does not bound"},
		"bounded, but sorts": {policy: "fcfs", order: "multifactor", depth: 200, queued: 9000, perStart: 10 * ms, want: "batch.depth does not bound"},
		"forecasts":          {policy: "fcfs", forecasts: true, queued: 9000, perStart: 10 * ms, want: "site a plans for all"},
		"depth is no help":   {policy: "slurm", queued: 9000, perStart: 10 * ms, want: "batch.depth does not bound"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var said strings.Builder
				adviser, batch := newDepthAdviser(&said, clock.NewPacer(cmp.Or(c.speed, math.Inf(1)))), protocol.BatchAddress("a")
				observe := func(from, to protocol.Address, m protocol.Message) {
					if err := adviser.Observe([]protocol.Envelope{{From: from, To: to, Kind: m.Kind(), Message: m}}); err != nil {
						t.Fatal(err)
					}
				}
				observe(protocol.Operator, batch, &protocol.BatchConfig{Site: "a", Policy: c.policy, Order: c.order, Depth: c.depth})
				if c.forecasts {
					observe(batch, protocol.Meta, &protocol.Forecast{})
				}
				observe(batch, protocol.Record, &protocol.Waiting{Jobs: []protocol.Wait{{Ahead: c.queued - 1}}})
				for range c.queued {
					time.Sleep(c.perStart) // on synctest's clock
					observe(batch, protocol.SiteAddress("a"), &protocol.Start{Runs: make([]protocol.Run, 1)})
				}
				got := said.String()
				if !strings.Contains(got, c.want) || strings.Count(got, "batch.depth") != min(len(c.want), 1) {
					t.Errorf("it says %q, want %q", got, c.want)
				}
			})
		})
	}
}
