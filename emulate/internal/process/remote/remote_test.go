package remote_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A machine is a pool.Launcher whose processes only exist.
type machine struct {
	mu      sync.Mutex
	started []*idler
}

type idler struct {
	context.Context
	end   context.CancelCauseFunc
	actor protocol.Address
}

func (p *idler) Kill() { p.end(errors.New("signal: killed")) }

func (p *idler) Wait() error {
	<-p.Done()
	return context.Cause(p)
}

func (m *machine) Launch(_ context.Context, a pool.Assignment) (pool.Process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &idler{actor: a.Actor}
	p.Context, p.end = context.WithCancelCause(context.Background())
	m.started = append(m.started, p)
	return p, nil
}

func (m *machine) running() (all []*idler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.started), func(p *idler) bool { return p.Err() != nil })
}

func (m *machine) await(t *testing.T, actors ...protocol.Address) {
	t.Helper()
	gridtest.Eventually(t, "the machine runs its actors", func() bool {
		return slices.EqualFunc(m.running(), actors, func(p *idler, a protocol.Address) bool { return p.actor == a })
	})
}

type grid struct {
	*testing.T
	server *bus.Server
	beat   time.Duration
}

func newGrid(t *testing.T, beat time.Duration) grid {
	g := grid{t, must(bus.Embed()), beat}
	t.Cleanup(g.server.Close)
	return g
}

func (g grid) link() remote.Link {
	conn := must(bus.Connect(g.server.Endpoint(), "test"))
	g.Cleanup(conn.Close)
	return remote.Link{Conn: conn, Release: "1", Beat: g.beat}
}

func (g grid) launcher(link remote.Link, local pool.Launcher, actors ...string) *remote.Launcher {
	l := must(remote.NewLauncher(link, actors, local, zap.NewNop()))
	g.Cleanup(l.Close)
	return l
}

func (g grid) host(link remote.Link, name string, takes ...string) (_ *machine, leave func()) {
	m := &machine{}
	h := &remote.Host{Link: link, Name: name, Takes: takes, Local: m, Log: zap.NewNop()}
	ctx, leave := context.WithCancel(g.Context())
	served := make(chan error)
	go func() { served <- h.Serve(ctx) }()
	g.Cleanup(func() { must(0, <-served) })
	gridtest.Eventually(g, "the host answers", func() bool { return remote.Check(ctx, link, name) == nil })
	return m, leave
}

func (g grid) launch(l pool.Launcher, a protocol.Address) pool.Process {
	return must(l.Launch(g.Context(), pool.Assignment{Actor: a}))
}

func (g grid) endsWith(p pool.Process, want string) {
	g.Helper()
	if err := p.Wait(); !strings.Contains(err.Error(), want) {
		g.Errorf("the process ended with %q, want %q", err, want)
	}
}

func TestPatterns(t *testing.T) {
	all := []protocol.Address{"meta", "koala", "koala/7", "site/a", "site/a/x", "batch/a", "source/w"}
	for pattern, want := range map[string][]protocol.Address{
		"*": all, "koala": {"koala"}, "*/a": {"site/a", "batch/a"}, "site/*": {"site/a", "site/a/x"}, "spawned": {"koala/7", "site/a/x"},
	} {
		got := slices.DeleteFunc(slices.Clone(all), func(a protocol.Address) bool { return !remote.Actors{pattern}.Matcher().Has(a) })
		if !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", pattern, got, want)
		}
	}
}

func TestPatternsThatMatchNothing(t *testing.T) {
	patterns := remote.Actors{"batch/lyon", "batch/lion", "*/lyon", "*/lion", "koala/*", "classifier/*", "spawned"}
	got := patterns.Unmatched([]protocol.Address{"koala", "site/lyon", "batch/lyon"})
	if want := []string{"batch/lion", "*/lion", "classifier/*"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestManyPatternsAreAbridged(t *testing.T) {
	if got, want := remote.Actors(strings.Split("abcdefghijkl", "")).String(), "[a b c d e f g h i j] and 2 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPlacement(t *testing.T) {
	t.Parallel()
	g, local := newGrid(t, 0), &machine{}
	pinned, _ := g.host(g.link(), "pinned", "site/a")
	general, _ := g.host(g.link(), "general", "*")
	first, _ := g.host(g.link(), "first", remote.Spawned)
	second, _ := g.host(g.link(), "second", remote.Spawned)
	otherRelease, otherGrid := g.link(), g.link()
	otherRelease.Release, otherGrid.Grid = "2", "other"
	g.host(otherRelease, "old", "site/b")
	g.host(otherGrid, "foreign", "site/b")

	l := g.launcher(g.link(), local, "*/*")
	gridtest.Eventually(t, "the launcher knows all hosts", func() bool { return l.KnownHosts() == 5 })
	site := g.launch(l, "site/a")
	g.launch(l, "site/b")
	meta := g.launch(l, "meta")
	runner := g.launch(l, "koala/1")
	g.launch(l, "koala/1")
	pinned.await(t, "site/a")
	general.await(t, "site/b")
	local.await(t, "meta")
	first.await(t, "koala/1")
	second.await(t, "koala/1")

	if !l.Suits(runner, "koala/2") || !l.Suits(meta, "koala") ||
		l.Suits(site, "koala/2") || l.Suits(meta, "koala/2") || l.Suits(runner, "koala") {
		t.Error("a process would be reused for the wrong actors")
	}
	if !l.Alike("koala/1", "koala/2") || !l.Alike("meta", "koala") || l.Alike("site/a", "site/b") || l.Alike("meta", "koala/1") {
		t.Error("the wrong actors would share a process")
	}
	site.Kill()
	g.endsWith(site, "killed")
	pinned.await(t)
}

func TestEndsAreReported(t *testing.T) {
	t.Parallel()
	g := newGrid(t, 0)
	l := g.launcher(g.link(), nil, "*")
	m, leave := g.host(g.link(), "h", "*")
	p := g.launch(l, "meta")
	m.await(t, "meta")
	m.running()[0].end(errors.New("exit status 3"))
	g.endsWith(p, "exit status 3, on the host h")

	p = g.launch(l, "meta")
	m.await(t, "meta")
	leave()
	g.endsWith(p, "the host h has left")
	m.await(t)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Launch(ctx, pool.Assignment{Actor: "meta"}); !errors.Is(err, context.Canceled) {
		t.Errorf("with no host left, Launch returned %v", err)
	}
}

func TestARestartedHostIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	g := newGrid(t, 0)
	l, old := g.launcher(g.link(), nil, "*"), g.link()
	g.host(old, "h", "*")
	p := g.launch(l, "meta")
	old.Conn.Close()
	g.host(g.link(), "h", "*")
	g.endsWith(p, "the host h was restarted")
}

func TestSilence(t *testing.T) {
	t.Parallel()
	g := newGrid(t, 10*time.Millisecond)
	clock, cut := g.link(), g.link()
	l := g.launcher(clock, nil, "*")
	g.host(cut, "cut", "*")
	p := g.launch(l, "meta")
	cut.Conn.Close()
	g.endsWith(p, "the host cut fell silent")
	if remote.Check(t.Context(), clock, "cut") == nil {
		t.Error("a host that is cut off passes its check")
	}

	// A host ends what a vanished clock has left, and serves the next.
	m, _ := g.host(g.link(), "other", "*")
	gridtest.Eventually(t, "the other host has an actor", func() bool {
		g.launch(l, "meta")
		return len(m.running()) > 0
	})
	clock.Conn.Close()
	m.await(t)
}
