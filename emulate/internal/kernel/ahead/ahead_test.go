package ahead_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A world is a cast of erratic actors. It can be played any number of times.
type world struct {
	seed    uint64
	energy  int
	latency protocol.Duration
	// faulty is the actor that has the fault, if there is one.
	faulty protocol.Address
	fault  string
	// inputs makes messages come unasked between instants.
	inputs bool

	history []protocol.Envelope
}

func drawWorld(t *rapid.T) *world {
	return &world{
		seed: rapid.Uint64().Draw(t, "seed"), energy: rapid.SampledFrom([]int{10, 60, 60, 400}).Draw(t, "energy"),
		latency: rapid.SampledFrom([]protocol.Duration{0, 0, 3}).Draw(t, "latency"),
	}
}

func (w *world) newHost() *host.Host {
	return host.New(host.Config{Registry: newRegistry(), Seed: w.seed, ByReference: true})
}

// play returns a line for each message, and the run's error.
func (w *world) play(stage clock.Stage) (lines []string, err error) {
	w.history = nil
	config := clock.Config{Stage: stage, Observe: func(step []protocol.Envelope) error {
		w.history = append(w.history, step...)
		for _, e := range step {
			lines = append(lines, fmt.Sprint(int64(e.Time), " ", e.Step, " ", e.From, " ", e.Seq, " ", e.To, " ", describe(e.Message)))
		}
		return nil
	}}
	if w.latency > 0 {
		config.Latency = func(from, to protocol.Address) protocol.Duration {
			if from[0] == to[0] || len(from) == len(to) {
				return 0
			}
			return w.latency
		}
	}
	c := clock.New(config)
	spawn := func(a protocol.Address, r *role) {
		if a == w.faulty {
			r.Fault = w.fault
		}
		c.Spawn(0, a, r)
	}
	spawn(hub, &role{Energy: 20})
	spawn(owner, &role{Energy: w.energy/10 + 12})
	spawn("user", &role{Energy: 12})
	for i, a := range paired {
		spawn(a, &role{Partner: paired[i^1], Energy: w.energy})
	}
	random := rand.New(rand.NewPCG(w.seed, 0))
	for next, _ := c.Next(); next != protocol.Never && err == nil; next, _ = c.Next() {
		err = c.Instant(context.Background())
		if w.inputs && random.IntN(3) == 0 {
			c.Input(c.Now()+1, protocol.Users, paired[random.IntN(len(paired))], &note{})
		}
	}
	return lines, err
}

// A mortal is a place that loses its actors now and then, before or after it has played.
type mortal struct {
	world     *world
	performer *ahead.Performer
	actors    []protocol.Address
	random    *rand.Rand
	lifetime  int // the mean number of windows; zero is for ever
}

var errDied = errors.New("it died")

func (m *mortal) Play(_ context.Context, w *ahead.Window) (*ahead.Reply, error) {
	reply := new(ahead.Reply)
	m.performer.Play(w, reply)
	if m.lifetime > 0 && m.random.IntN(m.lifetime) == 0 {
		m.performer = nil
		return nil, errDied
	}
	return reply, nil
}

func (m *mortal) Recover(_ context.Context, step []protocol.Envelope, _ error) (*ahead.Reply, error) {
	m.performer = ahead.NewPerformer(m.world.newHost())
	past := slices.DeleteFunc(slices.Clone(m.world.history), func(e protocol.Envelope) bool {
		return !slices.Contains(m.actors, e.To) || e.Time == step[0].Time && e.Step == step[0].Step
	})
	m.performer.Play(&ahead.Window{Step: past}, new(ahead.Reply))
	reply := new(ahead.Reply)
	m.performer.Play(&ahead.Window{Step: step, Now: step[0].Time}, reply)
	return reply, nil
}

func (*mortal) Taken(*clock.Effects) {}

// spread returns a stage that puts each actor at the place with the number that where gives.
func (w *world) spread(where func(protocol.Address) int, lifetime int) *ahead.Stage {
	places := map[int]*mortal{}
	return ahead.NewStage(ahead.Config{LookAhead: !w.inputs, Seat: func(spawn *protocol.Envelope, _ int) ahead.Place {
		n := where(spawn.To)
		if places[n] == nil {
			places[n] = &mortal{world: w, performer: ahead.NewPerformer(w.newHost()), random: rand.New(rand.NewPCG(w.seed, uint64(n))), lifetime: lifetime}
		}
		places[n].actors = append(places[n].actors, spawn.To)
		return places[n]
	}})
}

func drawPlacement(t *rapid.T) func(protocol.Address) int {
	places, together := rapid.IntRange(1, 12).Draw(t, "places"), rapid.Bool().Draw(t, "together")
	where := map[protocol.Address]int{}
	for _, a := range everyone {
		where[a] = rapid.IntRange(1, places).Draw(t, string(a))
	}
	for i := 0; i < len(paired) && together; i += 2 {
		where[paired[i+1]] = where[paired[i]]
	}
	return func(a protocol.Address) int { return where[a] }
}

func mustBegin(t rapid.TB, whole, part []string) {
	t.Helper()
	for i, line := range part {
		if i >= len(whole) || line != whole[i] {
			t.Fatalf("message %d is %s; one host has:\n%s", i, line, strings.Join(whole[max(i-20, 0):min(i+1, len(whole))], "\n"))
		}
	}
}

func (w *world) mustMatch(t rapid.TB, stage interface {
	clock.Stage
	Close()
},
) {
	t.Helper()
	defer stage.Close()
	want, wantErr := w.play(w.newHost())
	got, err := w.play(stage)
	mustBegin(t, want, got)
	if len(got) != len(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("the run ends after %d messages with %v, and on one host after %d with %v", len(got), err, len(want), wantErr)
	}
}

func TestPlayingAheadNeverShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.inputs = rapid.IntRange(0, 4).Draw(t, "inputs") == 4
		w.faulty, w.fault = "b2", rapid.SampledFrom([]string{"", "", "", "fails"}).Draw(t, "fault")
		w.mustMatch(t, w.spread(drawPlacement(t), rapid.SampledFrom([]int{0, 3, 40, 300}).Draw(t, "lifetime")))
	})
}

func TestSeveralCoresNeverShow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.faulty, w.fault = "b2", rapid.SampledFrom([]string{"", "", "", "fails"}).Draw(t, "fault")
		cores := ahead.NewCores(w.newHost(), rapid.IntRange(2, 4).Draw(t, "cores"))
		cores.ShareAllWindows()
		w.mustMatch(t, cores)
	})
}

func apart(a protocol.Address) int { return slices.Index(everyone, a) }

func byPair(a protocol.Address) int { return int(a[0]) }

func TestPlayingAheadSavesRounds(t *testing.T) {
	for name, c := range map[string]struct {
		where func(protocol.Address) int
		share float64
	}{"apart": {apart, 0.6}, "by pair": {byPair, 0.3}} {
		var steps, rounds int
		for seed := range uint64(5) {
			w := &world{seed: seed, energy: 600}
			stage := w.spread(c.where, 0)
			w.mustMatch(t, stage)
			rounds += stage.Rounds()
			steps += len(slices.CompactFunc(w.history, func(e, f protocol.Envelope) bool { return e.Time == f.Time && e.Step == f.Step }))
		}
		if rounds == 0 || float64(rounds) > c.share*float64(steps) {
			t.Errorf("%s, %d steps took %d rounds", name, steps, rounds)
		}
	}
}

func TestABrokenPromiseIsAnErrorAndNeverAnotherTrace(t *testing.T) {
	for _, c := range []struct {
		faulty      protocol.Address
		fault, says string
	}{
		{hub, "answers", "it has promised to absorb that kind of message"},
		{owner, "hurries", "it has promised to absorb that kind of message"},
		{"a1", "strays", "against its promise, a1 has sent"},
		{"a1", "stops", "against its promise, a1 has stopped"},
		{"a1", "withdraws", "played ahead"},
	} {
		found := false
		for seed := uint64(0); seed < 30 || !found && seed < 3000; seed++ {
			w := &world{seed: seed, energy: 60, faulty: c.faulty, fault: c.fault}
			want, _ := w.play(w.newHost())
			stage := w.spread([]func(protocol.Address) int{apart, byPair}[seed%2], 0)
			got, err := w.play(stage)
			stage.Close()
			if err == nil && !slices.Equal(got, want) {
				t.Errorf("with seed %d, an actor that %s gives another trace and no error", seed, c.fault)
			}
			found = found || err != nil && strings.Contains(err.Error(), c.says)
		}
		if !found {
			t.Errorf("an actor that %s was never found out", c.fault)
		}
	}
}
