package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// firstBeats lets all hosts that are up answer before the first is chosen.
	firstBeats = 2
	// maxSilence is the silence after which a host gets no new actors.
	maxSilence = 3
	// warnAfter is how many beats an actor waits for a host before that is logged, and
	// how many lie between two such lines, since a whole grid may wait at its start.
	warnAfter = 5
)

// Launcher is a pool.Launcher that gives some actors to hosts.
type Launcher struct {
	link   Link
	id     string
	remote Matcher
	local  pool.Launcher
	log    *zap.Logger
	stop   func()

	mu      sync.Mutex
	beats   int
	counter uint64 // numbers both orders and revisions
	hosts   map[string]*knownHost
	// lastWarning is the beat at which a waiting actor was last logged.
	lastWarning int
	// changed is closed, and replaced, whenever a waiting Launch should look again.
	changed chan struct{}
}

type knownHost struct {
	report
	takes Matcher
	// first is the beat at which it was first heard, and silence the beats since the last.
	first, silence int
	processes      map[uint64]*process
}

// NewLauncher returns a launcher that makes the remote actors wait for a host that
// takes them, and leaves the others to local.
func NewLauncher(link Link, remote Actors, local pool.Launcher, log *zap.Logger) (*Launcher, error) {
	l := &Launcher{link: link, id: rand.Text(), remote: remote.Matcher(), local: local, log: log,
		hosts: map[string]*knownHost{}, changed: make(chan struct{})}
	stopListening, err := listen(&link, link.reportSubject(l.id), l.handleReport)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.stop = func() {
		cancel()
		stopListening()
	}
	go func() {
		tick := time.Tick(cmp.Or(link.Beat, defaultBeat))
		for ctx.Err() == nil {
			l.callRoll()
			<-tick
		}
	}()
	return l, nil
}

// Close stops calling the roll. Close the pools first.
func (l *Launcher) Close() { l.stop() }

// Launch implements pool.Launcher. It waits for a host as long as it takes.
func (l *Launcher) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	if !l.remote.Has(a.Actor) {
		return l.local.Launch(ctx, a)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h, err := l.awaitHost(ctx, a.Actor)
	if err != nil {
		return nil, err
	}
	l.counter++
	p := &process{launcher: l, host: h, order: order{l.counter, a}, ended: make(chan struct{})}
	h.processes[p.Number] = p
	l.sendOrders(h)
	l.log.Info("placed an actor", zap.String("actor", string(a.Actor)), zap.String("host", h.Name))
	return p, nil
}

// Await implements pool.Choosy.
func (l *Launcher) Await(ctx context.Context, a protocol.Address) error {
	if !l.remote.Has(a) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.awaitHost(ctx, a)
	return err
}

// awaitHost is called with the launcher locked, and unlocks it while it waits.
func (l *Launcher) awaitHost(ctx context.Context, a protocol.Address) (*knownHost, error) {
	since, warned := l.beats, false
	for {
		if h := l.choose(a); h != nil {
			return h, nil
		}
		if !warned && l.beats-max(since, l.lastWarning) >= warnAfter {
			warned, l.lastWarning = true, l.beats
			l.log.Warn("waiting for a `gridstage host` that takes this actor", zap.String("actor", string(a)))
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// Suits implements pool.Choosy. A process is reused only where a new one might be.
func (l *Launcher) Suits(p pool.Process, a protocol.Address) bool {
	hosted, isRemote := p.(*process)
	if !isRemote || !l.remote.Has(a) {
		return isRemote == l.remote.Has(a)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	best := l.choose(a)
	return best != nil && hosted.host.takes.exactness(a) >= best.takes.exactness(a)
}

// Alike implements pool.Choosy.
func (l *Launcher) Alike(a, b protocol.Address) bool {
	if !l.remote.Has(a) || !l.remote.Has(b) {
		return l.remote.Has(a) == l.remote.Has(b)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.hosts {
		if h.takes.exactness(a) != h.takes.exactness(b) {
			return false
		}
	}
	return true
}

// Unhosted returns those of the actors that need a host, and that none would take now.
func (l *Launcher) Unhosted(actors []protocol.Address) (unhosted []protocol.Address) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range actors {
		if l.remote.Has(a) && l.choose(a) == nil {
			unhosted = append(unhosted, a)
		}
	}
	return unhosted
}

// choose returns the host that names the actor most exactly, and of those the one
// with the fewest processes.
func (l *Launcher) choose(a protocol.Address) *knownHost {
	able := slices.DeleteFunc(slices.Collect(maps.Values(l.hosts)), func(h *knownHost) bool {
		return h.silence > maxSilence || h.Release != l.link.Release || !h.takes.Has(a)
	})
	if len(able) == 0 || l.beats < firstBeats {
		return nil
	}
	return slices.MinFunc(able, func(g, h *knownHost) int {
		return cmp.Or(h.takes.exactness(a)-g.takes.exactness(a), len(g.processes)-len(h.processes))
	})
}

func (l *Launcher) callRoll() {
	if !l.link.Conn.Online() {
		return
	}
	l.link.send(l.link.rollSubject(), &rollCall{Caller: l.id, Release: l.link.Release})
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.hosts {
		h.silence++
		if h.silence > hostPatience {
			l.drop(h, "fell silent")
		} else if h.silence > maxSilence && l.hasSuccessor(h) {
			l.drop(h, "was restarted")
		}
	}
	l.beats++
	l.wake()
}

// hasSuccessor reports whether a host just like h has come since h was last heard.
func (l *Launcher) hasSuccessor(h *knownHost) bool {
	for _, g := range l.hosts {
		if g != h && g.first >= l.beats-h.silence && g.Name == h.Name && slices.Equal(g.Takes, h.Takes) {
			return true
		}
	}
	return false
}

func (l *Launcher) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Launcher) drop(h *knownHost, why string) {
	delete(l.hosts, h.Host)
	for _, p := range h.processes {
		p.end(fmt.Errorf("the host %s %s", h.Name, why))
	}
}

func (l *Launcher) handleReport(r *report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.hosts[r.Host]
	if h == nil {
		h = &knownHost{takes: r.Takes.Matcher(), first: l.beats, processes: map[uint64]*process{}}
		l.hosts[r.Host] = h
		defer l.wake()
		if r.Release != l.link.Release {
			l.log.Warn("a host of another release gets no actors", zap.String("host", r.Name), zap.String("release", r.Release))
		}
	}
	h.report, h.silence = *r, 0
	if r.Leaving {
		l.drop(h, "has left")
		return
	}
	for _, e := range r.Exits {
		if p := h.processes[e.Order]; p != nil {
			cause := errors.New(e.Why)
			if e.Refused {
				cause = pool.Refusal(e.Why)
			}
			p.end(fmt.Errorf("%w, on the host %s", cause, h.Name))
		}
	}
	for number, p := range h.processes {
		if number <= r.Started && !slices.Contains(r.Running, number) {
			p.end(fmt.Errorf("the host %s has ended it", h.Name))
		}
	}
	if len(r.Exits) > 0 || !slices.Equal(r.Running, slices.Sorted(maps.Keys(h.processes))) {
		l.sendOrders(h)
	}
}

func (l *Launcher) sendOrders(h *knownHost) {
	l.counter++
	all := orders{Caller: l.id, Revision: l.counter}
	for _, number := range slices.Sorted(maps.Keys(h.processes)) {
		all.Orders = append(all.Orders, h.processes[number].order)
	}
	l.link.send(l.link.orderSubject(h.Host), &all)
}

// A process is a pool.Process on a host.
type process struct {
	order
	launcher *Launcher
	host     *knownHost
	ended    chan struct{}
	cause    error
}

// end is called with the launcher locked.
func (p *process) end(cause error) {
	delete(p.host.processes, p.Number)
	p.cause = cause
	close(p.ended)
}

func (p *process) Wait() error {
	<-p.ended
	return p.cause
}

// Kill does not wait for the host. Should the process live on, nobody calls it.
func (p *process) Kill() {
	p.launcher.mu.Lock()
	defer p.launcher.mu.Unlock()
	if p.cause == nil {
		p.end(errors.New("killed"))
		p.launcher.sendOrders(p.host)
	}
}
