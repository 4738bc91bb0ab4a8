package clock_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A note is the only message of these tests, and also spawns their actors.
type note struct{ Text string }

func (*note) Kind() string { return "note" }

// A script is what all the actors do. Text is "settled" for a wake-up.
type script func(ctx actors.Context, text string)

func (s script) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	if n, ok := msg.(*note); ok {
		s(ctx, n.Text)
	} else {
		s(ctx, msg.Kind())
	}
	return nil
}

type world struct {
	config clock.Config
}

// run spawns the named actors with the text "born", and returns a line for each
// message after those.
func (w *world) run(s script, names ...protocol.Address) (string, error) {
	registry := new(actors.Registry)
	actors.Register(registry, func(ctx actors.Context, n *note) (actors.Actor, error) { return s, s.Receive(ctx, "", n) })
	var lines []string
	w.config.Stage = host.New(host.Config{Registry: registry, ByReference: true})
	w.config.Observe = func(step []protocol.Envelope) error {
		for _, e := range step {
			text := e.Kind
			if n, ok := e.Message.(*note); ok {
				text = n.Text
			}
			lines = append(lines, fmt.Sprintf("%d.%d %s>%s %s", int64(e.Time), e.Step, e.From, e.To, text))
		}
		return nil
	}
	c := clock.New(w.config)
	for _, name := range names {
		c.Spawn(0, name, &note{"born"})
	}
	var err error
	for t, _ := c.Next(); t != protocol.Never && err == nil; t, _ = c.Next() {
		err = c.Instant(context.Background())
	}
	return strings.Join(lines[len(names):], "\n"), err
}

func (w *world) expect(t *testing.T, s script, names []protocol.Address, want ...string) {
	t.Helper()
	if got, err := w.run(s, names...); err != nil || got != strings.Join(want, "\n") {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, strings.Join(want, "\n"))
	}
}

func TestOrderIsTimeStepSenderSequence(t *testing.T) {
	new(world).expect(t, func(ctx actors.Context, text string) {
		switch text {
		case "born":
			ctx.SendAt(5, "a", &note{"later"})
			ctx.Send("x", &note{"first"})
			ctx.SendAt(-1, "x", &note{"second"})
		case "later":
			ctx.Send("x", &note{"reply"})
		}
	}, []protocol.Address{"b", "a"},
		"0.1 a>x first", "0.1 a>x second", "0.1 b>x first", "0.1 b>x second",
		"5.0 a>a later", "5.0 b>a later", "5.1 a>x reply", "5.1 a>x reply")
}

func TestWithdrawalIsTooLateAtTheSameInstant(t *testing.T) {
	var early, due actors.Ticket
	new(world).expect(t, func(ctx actors.Context, text string) {
		switch text {
		case "born":
			ctx.SendAt(5, "a", &note{"withdraw"})
			due, early = ctx.SendAt(5, "x", &note{"due"}), ctx.SendAt(6, "x", &note{"early"})
			ctx.SendAt(6, "x", &note{"kept"})
		case "withdraw":
			for _, ticket := range []actors.Ticket{due, early, early, {}} {
				ctx.Withdraw(ticket)
			}
		}
	}, []protocol.Address{"a"}, "5.0 a>a withdraw", "5.0 a>x due", "6.0 a>x kept")
}

func TestTheLowestLevelWakesFirstAndTheInstantDrainsAgain(t *testing.T) {
	new(world).expect(t, func(ctx actors.Context, text string) {
		switch {
		case text == "born" && ctx.Self() == "grid":
			ctx.Settle(actors.GridLevel)
			ctx.Settle(actors.GridLevel)
		case text == "born":
			ctx.Settle(actors.BatchLevel)
		case text == "settled" && ctx.Self() == "local":
			ctx.Send("x", &note{"decided"})
		}
	}, []protocol.Address{"grid", "local"}, "0.1 clock>local settled", "0.2 local>x decided", "0.3 clock>grid settled")
}

func TestAChildLivesFromTheNextStepUntilItStops(t *testing.T) {
	new(world).expect(t, func(ctx actors.Context, text string) {
		switch text {
		case "born":
			child := ctx.Spawn("kid", &note{"hello"})
			ctx.Send(child, &note{"stop"})
			ctx.Send(child, &note{"stop"})
			ctx.SendAt(1, child, &note{"stop"})
		case "stop":
			ctx.SendAt(2, "a", &note{"bye"})
			ctx.Stop()
		}
	}, []protocol.Address{"a"},
		"0.1 a>a/kid hello", "0.1 a>a/kid stop", "0.1 a>a/kid stop", "1.0 a>a/kid stop", "2.0 a/kid>a bye")
}

func TestLatencyDelaysAMessageThatCanStillBeWithdrawn(t *testing.T) {
	w := world{config: clock.Config{Latency: func(_, _ protocol.Address) protocol.Duration { return 10 }}}
	w.expect(t, func(ctx actors.Context, _ string) {
		ctx.Send("x", &note{"now"})
		ctx.Withdraw(ctx.SendAt(3, "x", &note{"withdrawn"}))
		ctx.SendAt(4, "x", &note{"later"})
	}, []protocol.Address{"a"}, "10.0 a>x now", "14.0 a>x later")
}

func TestFailuresNameTheActors(t *testing.T) {
	for want, s := range map[string]script{
		`the instant 0s has not settled after 9 steps: a sends "note" to a`: func(ctx actors.Context, _ string) { ctx.Send("a", &note{}) },
		"a spawned a/kid at 0s, which already exists": func(ctx actors.Context, text string) {
			if text == "born" {
				ctx.Spawn("kid", &note{})
				ctx.Spawn("kid", &note{})
			}
		},
		`actor a failed at 0s on message "settled" from clock: panic: boom`: func(ctx actors.Context, text string) {
			if ctx.Settle(1); text == "settled" {
				panic("boom")
			}
		},
	} {
		w := world{config: clock.Config{MaxSteps: 9}}
		if _, err := w.run(s, "a"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAWakeUpCountsAsAStep(t *testing.T) {
	s := func(ctx actors.Context, text string) {
		switch text {
		case "born":
			ctx.Send("a", &note{"second"})
		case "second":
			ctx.Settle(1)
		}
	}
	for limit, fails := range map[int]bool{2: true, 3: false} {
		w := world{config: clock.Config{MaxSteps: limit}}
		if _, err := w.run(s, "a"); (err != nil) != fails {
			t.Errorf("three steps with a limit of %d: got %v", limit, err)
		}
	}
}

// The agenda is checked against a list that is sorted whenever it is read.
func TestTheAgendaKeepsItsOrderWhileItIsLookedInto(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var agenda clock.Agenda
		var want []protocol.Envelope
		var now protocol.Time
		var seq uint64
		t.Repeat(map[string]func(*rapid.T){
			"post": func(t *rapid.T) {
				for _, delay := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "delays") {
					seq++
					want = append(want, protocol.Envelope{Time: now + protocol.Time(delay), Seq: seq})
					agenda.Post(&want[len(want)-1])
				}
				slices.SortFunc(want, func(e, f protocol.Envelope) int { return e.Compare(&f) })
			},
			"withdraw": func(t *rapid.T) {
				if len(want) > 0 {
					i := rapid.IntRange(0, len(want)-1).Draw(t, "i")
					agenda.Withdraw(clock.Withdrawal{At: want[i].Time, Seq: want[i].Seq})
					want = slices.Delete(want, i, i+1)
				}
			},
			"look": func(t *rapid.T) {
				seen, most := 0, rapid.IntRange(0, 40).Draw(t, "most")
				for e := range agenda.PostDated() {
					if seen == most {
						break
					}
					if seen == len(want) || e.Seq != want[seen].Seq {
						t.Fatalf("message %d is %v in %v", seen, e, want)
					}
					seen++
				}
				if seen != min(most, len(want)) {
					t.Fatalf("it shows %d messages of %d", seen, len(want))
				}
			},
			"take": func(t *rapid.T) {
				if len(want) == 0 {
					return
				}
				now = want[0].Time
				for _, e := range agenda.Take() {
					if e.Time != now || e.Seq != want[0].Seq {
						t.Fatalf("it gives %v of %v", e, want)
					}
					want = want[1:]
				}
				if len(want) > 0 && want[0].Time == now {
					t.Fatalf("it has left %v behind", want[0])
				}
			},
		})
	})
}
