package pool_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	registry := builtin.Registry()
	actors.Register(registry, newRogue)
	actors.Register(registry, newPilot)
	gridtest.Main(m, registry)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rogue counts the seconds up to 5, and breaks the rules for actors at 3s.
type rogue struct {
	Fault string `msgpack:"fault"`
	// AtWakeUp moves the fault from the timer to the wake-up that follows.
	AtWakeUp bool `msgpack:"at_wake_up"`
	// Once names a file. The fault happens only if that does not exist, and makes it.
	Once  string `msgpack:"once"`
	Count int    `msgpack:"count"`
	// Born is the time from which it counts.
	Born protocol.Duration `msgpack:"born"`
}

func (*rogue) Kind() string { return "rogue" }

func newRogue(ctx actors.Context, config *rogue) (actors.Actor, error) {
	ctx.SendAt(protocol.Time(config.Born+protocol.Second), ctx.Self(), &rogue{})
	return new(*config), nil
}

func (r *rogue) Receive(ctx actors.Context, from protocol.Address, _ protocol.Message) error {
	wakeUp := from == protocol.Clock
	if ctx.Now() == protocol.Time(r.Born+3*protocol.Second) && wakeUp == r.AtWakeUp {
		r.misbehave()
	}
	if !wakeUp {
		ctx.Settle(actors.GridLevel)
		return nil
	}
	tick := &rogue{Count: r.Count + 1}
	if r.Fault == "exit and vary" {
		tick.Once = fmt.Sprint(os.Getpid())
	}
	r.Count++
	if r.Count == 5 {
		ctx.Stop()
	} else {
		ctx.SendAt(ctx.Now().Add(protocol.Second), ctx.Self(), tick)
	}
	return nil
}

func (r *rogue) misbehave() {
	if r.Once != "" && os.Mkdir(r.Once, 0o777) != nil {
		if r.Fault == "work" {
			panic("the first process was given up at work")
		}
		return
	}
	switch r.Fault {
	case "exit", "exit and vary":
		os.Exit(7)
	case "panic":
		panic("as asked")
	case "stop":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		select {}
	case "block":
		select {}
	case "loop":
		for {
			runtime.Gosched()
		}
	case "work":
		for began := time.Now(); time.Since(began) < 2*hasty.Interval*time.Duration(hasty.Checks); {
			runtime.Gosched()
		}
	}
}

// hasty may give up a sound process on a loaded machine. These tests allow that,
// except while the process is at work.
var hasty = pool.Patience{Interval: 20 * time.Millisecond, Checks: 25}

// A rig is a pool under a clock.
type rig struct {
	pool  *pool.Pool
	clock *clock.Clock
	trace *trace.Writer
	logs  *observer.ObservedLogs
	// reread counts the messages that the pool has read back from the trace.
	reread int
}

func (r *rig) history(from protocol.Time) trace.Messages {
	return func(yield func(*protocol.Envelope, error) bool) {
		for e, err := range r.trace.Since(from) {
			r.reread++
			if !yield(e, err) {
				return
			}
		}
	}
}

// newRig completes config. Wrap, if set, wraps its launcher.
func newRig(t *testing.T, config pool.Config, wrap func(pool.Launcher) pool.Launcher) *rig {
	server, err := bus.Embed()
	must(t, err)
	t.Cleanup(server.Close)
	config.Conn, err = bus.Connect(server.Endpoint(), "clock")
	must(t, err)
	t.Cleanup(config.Conn.Close)

	r := new(rig)
	r.trace, err = trace.Create(filepath.Join(t.TempDir(), trace.File), trace.Header{})
	must(t, err)
	t.Cleanup(func() { _ = r.trace.Close(nil) })
	core, logs := observer.New(zap.WarnLevel)
	config.Launcher, config.HistorySince, config.Log = pool.Children{Bus: server.Endpoint()}, r.history, zap.New(core)
	if wrap != nil {
		config.Launcher = wrap(config.Launcher)
	}
	r.pool, r.logs = pool.New(config), logs
	t.Cleanup(r.pool.Close)
	r.clock = clock.New(clock.Config{Stage: r.pool, Observe: r.trace.Observe})
	return r
}

func (r *rig) run(ctx context.Context) (err error) {
	for next, _ := r.clock.Next(); next != protocol.Never && err == nil; next, _ = r.clock.Next() {
		err = r.clock.Instant(ctx)
	}
	return err
}

// counts returns what an actor's timers have carried.
func (r *rig) counts(t *testing.T, a protocol.Address) (counts []int) {
	for e, err := range r.trace.Since(0) {
		must(t, err)
		if e.From == a {
			m, err := protocol.Open[rogue](e)
			must(t, err)
			counts = append(counts, m.Count)
		}
	}
	return counts
}

func TestAProcessThatDiesOrHangsIsReplaced(t *testing.T) {
	t.Parallel()
	stopped := "stopped by a signal"
	if runtime.GOOS != "linux" {
		stopped = "hung"
	}
	for fault, cause := range map[string]string{"exit": "exit status 7", "stop": stopped, "block": "hung"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, pool.Config{Patience: hasty}, nil)
			r.clock.Spawn(0, "a", &rogue{Fault: fault, AtWakeUp: true, Once: filepath.Join(t.TempDir(), "once")})
			must(t, r.run(t.Context()))
			if got := r.counts(t, "a"); !slices.Equal(got, []int{0, 1, 2, 3, 4}) {
				t.Errorf("the actor counted %v", got)
			}
			if logged := fmt.Sprint(r.logs.AllUntimed()); !strings.Contains(logged, cause) {
				t.Errorf("%q is not among the warnings %s", cause, logged)
			}
		})
	}
}

func TestAProcessAtWorkIsLeftAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("with so little patience, only /proc tells a starved process from a hung one")
	}
	t.Parallel()
	r := newRig(t, pool.Config{Patience: hasty}, nil)
	r.clock.Spawn(0, "a", &rogue{Fault: "work", Once: filepath.Join(t.TempDir(), "once")})
	must(t, r.run(t.Context()))
}

func TestTheMessageThatAlwaysKillsIsNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rogue       rogue
		kind, cause string
	}{
		"exit":            {rogue{Fault: "exit"}, "rogue", "exit status 7), 5 times in a row"},
		"exit at wake-up": {rogue{Fault: "exit", AtWakeUp: true}, "settled", "exit status 7), 5 times in a row"},
		"loop":            {rogue{Fault: "loop"}, "rogue", "it seems to loop: it used 100ms of processor time"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, pool.Config{Limit: 1, Patience: pool.Patience{Interval: hasty.Interval, Checks: 1e6, CPU: 100 * time.Millisecond}}, nil)
			// All share a process, and the culprit's message is neither first nor last.
			r.clock.Spawn(0, "a", &rogue{})
			r.clock.Spawn(0, "b", &c.rogue)
			r.clock.Spawn(0, "c", &rogue{})
			err := r.run(t.Context())
			f, ok := errors.AsType[*clock.Failure](err)
			if !ok || f.Actor != "b" || f.Time != protocol.Time(3*protocol.Second) || f.Kind != c.kind || !strings.Contains(f.Cause, c.cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAMessageThatKillsWhilePlayedAheadIsNamedAtItsOwnTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, pool.Config{LookAhead: true}, nil)
	r.clock.Spawn(0, "a", &rogue{Fault: "exit"})
	// The first input is for nobody, so the second begins a window, with the timer of 3s in it.
	r.clock.Input(protocol.Time(2200*protocol.Millisecond), protocol.Users, "nobody", &rogue{})
	r.clock.Input(protocol.Time(2500*protocol.Millisecond), protocol.Users, "a", &rogue{})
	f, ok := errors.AsType[*clock.Failure](r.run(t.Context()))
	if !ok || f.Time != protocol.Time(3*protocol.Second) || f.From != "a" {
		t.Errorf("got %v", f)
	}
	if first := r.logs.All()[0].ContextMap()["at"]; first != "2.5s" {
		t.Errorf("the first process died at %v", first)
	}
}

func TestAYoungProcessIsCaughtUpFromItsBirth(t *testing.T) {
	t.Parallel()
	reread := func(elders int) int {
		r := newRig(t, pool.Config{Limit: 1}, nil)
		for i := range elders {
			r.clock.Spawn(0, protocol.Address(fmt.Sprint("elder/", i)), &rogue{})
		}
		r.clock.Spawn(protocol.Time(protocol.Hour), "young", &rogue{Fault: "exit", Born: protocol.Hour, Once: filepath.Join(t.TempDir(), "once")})
		must(t, r.run(t.Context()))
		if got := r.counts(t, "young"); !slices.Equal(got, []int{0, 1, 2, 3, 4}) {
			t.Errorf("the actor counted %v", got)
		}
		return r.reread
	}
	if alone, late := reread(0), reread(100); alone == 0 || late != alone {
		t.Errorf("catching up read %d messages, and %d after 100 other actors had come and gone", alone, late)
	}
}

func TestAnActorThatIsNotDeterministicIsFoundOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, pool.Config{}, nil)
	r.clock.Spawn(0, "a", &rogue{Fault: "exit and vary", Once: filepath.Join(t.TempDir(), "once")})
	if err := r.run(t.Context()); err == nil || !strings.Contains(err.Error(), "actor a is not deterministic") {
		t.Errorf("got %v", err)
	}
}

type launcherFunc func(context.Context, pool.Assignment) (pool.Process, error)

func (f launcherFunc) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	return f(ctx, a)
}

// A farProcess starts on its machine once that has appeared.
type farProcess struct{ started chan pool.Process }

func (p farProcess) get() pool.Process {
	process := <-p.started
	p.started <- process
	return process
}

func (p farProcess) Wait() error { return p.get().Wait() }
func (p farProcess) Kill()       { p.get().Kill() }

func TestWaitingForAMachineIsNoHang(t *testing.T) {
	t.Parallel()
	// By the time that one hang has been found, the far process was due too.
	once := filepath.Join(t.TempDir(), "once")
	witness := newRig(t, pool.Config{Patience: hasty}, nil)
	witness.clock.Spawn(0, "a", &rogue{Fault: "block", Once: once})

	appeared := make(chan struct{})
	r := newRig(t, pool.Config{Patience: hasty}, func(near pool.Launcher) pool.Launcher {
		return launcherFunc(func(ctx context.Context, a pool.Assignment) (pool.Process, error) {
			if a.Actor == "near" {
				return near.Launch(ctx, a)
			}
			p := farProcess{make(chan pool.Process, 1)}
			go func() {
				<-appeared
				process, _ := near.Launch(ctx, a)
				p.started <- process
			}()
			return p, nil
		})
	})
	r.clock.Spawn(0, "near", &rogue{})
	r.clock.Spawn(0, "far", &rogue{})
	done := make(chan error)
	go func() { done <- r.run(t.Context()) }()
	gridtest.Eventually(t, "the clock waits only for the far actor", func() bool {
		waits := r.pool.Waiting()
		return len(waits) == 1 && waits[0].Actor == "far"
	})
	err := witness.run(t.Context())
	blamed := r.logs.FilterField(zap.String("actor", "far")).Len()
	close(appeared)
	must(t, errors.Join(err, <-done))
	if blamed > 0 || r.pool.Waiting() != nil {
		t.Errorf("the far process was given up %d times, and the clock waits for %v", blamed, r.pool.Waiting())
	}
}

// A choosy launcher keeps each process for the actors whose names begin alike.
type choosy struct {
	pool.Launcher
	launched []protocol.Address
	roles    map[pool.Process]string
}

func (c *choosy) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	p, err := c.Launcher.Launch(ctx, a)
	c.launched, c.roles[p] = append(c.launched, a.Actor), a.Actor.Role()
	return p, err
}

func (c *choosy) Suits(p pool.Process, a protocol.Address) bool { return c.roles[p] == a.Role() }

func (*choosy) Await(context.Context, protocol.Address) error { return nil }

func (*choosy) Alike(a, b protocol.Address) bool { return a.Role() == b.Role() }

func TestAnIdleProcessIsReusedOnlyForActorsThatItSuits(t *testing.T) {
	t.Parallel()
	for limit := range 2 {
		c := &choosy{roles: map[pool.Process]string{}}
		r := newRig(t, pool.Config{Limit: limit, IdleLife: time.Hour}, func(l pool.Launcher) pool.Launcher {
			c.Launcher = l
			return c
		})
		for i, a := range []protocol.Address{"x/1", "x/2", "y/1"} {
			r.clock.Spawn(protocol.Time(i)*protocol.Time(protocol.Minute), a, &rogue{})
		}
		must(t, r.run(t.Context()))
		if !slices.Equal(c.launched, []protocol.Address{"x/1", "y/1"}) {
			t.Errorf("with a limit of %d, processes were launched for %v", limit, c.launched)
		}
	}
}

func TestAProcessThatTheBusRefusesIsNotReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, pool.Config{}, func(l pool.Launcher) pool.Launcher {
		other, err := bus.Embed()
		must(t, err)
		defer other.Close()
		// These children come to the rig's server with another's credentials.
		strangers := pool.Children{Bus: other.Endpoint()}
		strangers.Bus.URL = l.(pool.Children).Bus.URL
		return strangers
	})
	r.clock.Spawn(0, "a", &rogue{})
	err := r.run(t.Context())
	if !errors.Is(err, bus.ErrRefused) || !strings.Contains(err.Error(), "give credentials that it accepts") || r.pool.Restarts() > 0 {
		t.Errorf("after %d restarts: %v", r.pool.Restarts(), err)
	}
}

func TestACrashEndsTheRunWithTheCommandThatReproducesIt(t *testing.T) {
	t.Parallel()
	for fault, status := range map[string]int{"exit": 7, "panic": 1} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			output, _ := gridtest.Command(t, "run", "--out", filepath.Join(t.TempDir(), "it's out"), gridtest.Write(t, "s.yaml", `
platform: {sites: [{name: a, nodes: 1}]}
actors: [{name: bad, kind: rogue, producer: true, config: {fault: `+fault+`, at_wake_up: true}}]`)).CombinedOutput()
			_, command, found := strings.Cut(string(output), "To reproduce it in one process:")
			if !found || !strings.Contains(string(output), `actor bad failed at 3s on message "settled"`) {
				t.Fatalf("the run says:\n%s", output)
			}
			replay := exec.CommandContext(t.Context(), "sh", "-c", command)
			output, _ = replay.CombinedOutput()
			if replay.ProcessState.ExitCode() != status || fault == "panic" && !strings.Contains(string(output), "panic: as asked") {
				t.Errorf("%s ends with %v:\n%s", command, replay.ProcessState, output)
			}
		})
	}
}
