package clock_test

import (
	"context"
	"fmt"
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

// counting is a stage that counts its rounds. It can forbid the shared wake-up, or
// look ahead as a pool does.
type counting struct {
	*host.Host
	rounds int
	plain  bool
	ahead  int
	later  []clock.Effects
}

func (c *counting) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	if len(c.later) > 0 {
		effects.Merge(&c.later[0])
		c.later = c.later[1:]
		return nil
	}
	c.rounds++
	round.Alone = round.Alone && !c.plain
	err := c.Host.Play(ctx, round, effects)
	c.later = c.PlayAhead(effects, round.Ahead(c.ahead))
	return err
}

type world struct {
	config clock.Config
	stage  counting
	seed   uint64
}

// run spawns the named actors with the text "born", and returns a line for each
// message after those.
func (w *world) run(s script, names ...protocol.Address) (string, error) {
	registry := new(actors.Registry)
	actors.Register(registry, func(ctx actors.Context, n *note) (actors.Actor, error) { return s, s.Receive(ctx, "", n) })
	var lines []string
	w.stage.Host = host.New(host.Config{Registry: registry, Seed: w.seed, ByReference: true})
	w.config.Stage = &w.stage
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

func TestALoneActorSharesARoundWithItsWakeUp(t *testing.T) {
	var w world
	w.expect(t, func(ctx actors.Context, text string) {
		if text == "born" {
			ctx.Settle(1)
		}
	}, []protocol.Address{"a"}, "0.1 clock>a settled")
	if w.stage.rounds != 1 {
		t.Errorf("it took %d rounds", w.stage.rounds)
	}
}

func TestASharedWakeUpCountsAsAStep(t *testing.T) {
	s := func(ctx actors.Context, text string) {
		switch text {
		case "born":
			ctx.Send("a", &note{"second"})
		case "second":
			ctx.Settle(1)
		}
	}
	for _, plain := range []bool{false, true} {
		for limit, fails := range map[int]bool{2: true, 3: false} {
			w := world{config: clock.Config{MaxSteps: limit}, stage: counting{plain: plain}}
			if _, err := w.run(s, "a"); (err != nil) != fails {
				t.Errorf("three steps with a limit of %d, plain %v: got %v", limit, plain, err)
			}
		}
	}
}

func TestTheShortcutNeverShows(t *testing.T) {
	names := []protocol.Address{"a", "b", "c"}
	s := func(ctx actors.Context, text string) {
		r := ctx.Rand()
		if text == "born" || r.IntN(2) == 0 && ctx.Now() < 100 {
			ticket := ctx.SendAt(ctx.Now()+protocol.Time(r.IntN(9)), names[r.IntN(3)], &note{"x"})
			if r.IntN(9) == 0 {
				ctx.Withdraw(ticket)
			}
		}
		if text != "settled" && r.IntN(4) > 0 || r.IntN(9) == 0 {
			ctx.Settle(actors.Level(1 + r.IntN(2)))
		}
		if r.IntN(50) == 0 {
			ctx.Stop()
		}
	}
	saved := 0
	rapid.Check(t, func(t *rapid.T) {
		quick := world{seed: rapid.Uint64().Draw(t, "seed")}
		plain := world{seed: quick.seed, stage: counting{plain: true}}
		got, err := quick.run(s, names...)
		if want, _ := plain.run(s, names...); err != nil || got != want {
			t.Fatalf("got %v\n%s\nwant\n%s", err, got, want)
		}
		saved += plain.stage.rounds - quick.stage.rounds
	})
	if saved == 0 {
		t.Error("the shortcut was never taken")
	}
}

func TestLookingAheadNeverShows(t *testing.T) {
	names := []protocol.Address{"a", "a", "a", "a", "a", "a", "b", protocol.Record}
	behave := func() script {
		tickets := map[protocol.Address][]actors.Ticket{}
		return func(ctx actors.Context, text string) {
			r, own := ctx.Rand(), tickets[ctx.Self()]
			sends := r.IntN(4) / 3
			if text == "born" {
				sends = 20
			}
			for range sends {
				at := ctx.Now() + protocol.Time(r.IntN(3)*r.IntN(30))
				own = append(own, ctx.SendAt(at, names[r.IntN(len(names))], &note{fmt.Sprint(r.Int())}))
			}
			if tickets[ctx.Self()] = own; r.IntN(3) == 0 {
				ctx.Withdraw(own[r.IntN(len(own))])
			}
			if r.IntN(3) == 0 {
				ctx.Settle(actors.BatchLevel)
			}
			if r.IntN(100) == 0 {
				ctx.Stop()
			}
		}
	}
	saved := 0
	rapid.Check(t, func(t *rapid.T) {
		latency := protocol.Duration(rapid.IntRange(0, 1).Draw(t, "latency"))
		plain := world{seed: rapid.Uint64().Draw(t, "seed")}
		plain.config.Latency = func(_, _ protocol.Address) protocol.Duration { return latency }
		quick := plain
		quick.stage.ahead = rapid.IntRange(1, 8).Draw(t, "ahead")
		got, err := quick.run(behave(), "a", "b")
		if want, _ := plain.run(behave(), "a", "b"); err != nil || got != want {
			t.Fatalf("got %v\n%s\nwant\n%s", err, got, want)
		}
		saved += plain.stage.rounds - quick.stage.rounds
	})
	if saved == 0 {
		t.Error("no instant was played ahead")
	}
}
