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

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
)

// Host starts processes on this machine for any launcher on its link.
type Host struct {
	Link
	// Name tells it from other hosts in logs, and in Check.
	Name  string
	Takes Actors
	Local pool.Launcher
	Log   *zap.Logger

	id       string
	children sync.WaitGroup

	mu      sync.Mutex
	leaving bool
	// A caller is never forgotten, so that none of its orders is carried out twice.
	callers map[string]*caller
}

// A caller is what a host keeps for one launcher.
type caller struct {
	silence           int
	revision, started uint64
	running           map[uint64]pool.Process
	exits             []exit
}

// Serve works until ctx is done or the bus refuses it. It then ends its processes
// and says so, which moves their actors at once.
func (h *Host) Serve(ctx context.Context) error {
	ctx, stop := h.Conn.Watch(ctx)
	defer stop()
	h.id, h.callers = rand.Text(), map[string]*caller{}
	stopOrders, err := listen(&h.Link, h.orderSubject(h.id), func(o *orders) { h.applyOrders(ctx, o) })
	if err != nil {
		return err
	}
	defer stopOrders()
	stopRoll, err := listen(&h.Link, h.rollSubject(), h.answerRollCall)
	if err != nil {
		return err
	}
	defer stopRoll()
	tick := time.Tick(cmp.Or(h.Beat, defaultBeat))
	for {
		select {
		case <-tick:
			h.endOrphans()
		case <-ctx.Done():
			h.leave()
			h.children.Wait()
			if err := context.Cause(ctx); errors.Is(err, bus.ErrRefused) {
				return err
			}
			return nil
		}
	}
}

func (h *Host) answerRollCall(call *rollCall) {
	if call.Checking != "" && call.Checking != h.Name {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.callers[call.Caller]
	if c == nil {
		c = &caller{running: map[uint64]pool.Process{}}
		if call.Checking == "" {
			h.callers[call.Caller] = c
		}
		if call.Release != h.Release {
			h.Log.Warn("the clock runs another release, and will give this host no actors", zap.String("release", call.Release))
		}
	}
	c.silence = 0
	h.report(call.Caller, c)
}

func (h *Host) report(to string, c *caller) {
	h.send(h.reportSubject(to), &report{
		Host: h.id, Name: h.Name, Release: h.Release, Takes: h.Takes, Leaving: h.leaving,
		Started: c.started, Running: slices.Sorted(maps.Keys(c.running)), Exits: c.exits,
	})
}

func (h *Host) applyOrders(ctx context.Context, all *orders) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.callers[all.Caller]
	if c == nil || all.Revision <= c.revision || h.leaving {
		return
	}
	c.revision = all.Revision
	c.keepOnly(all.Orders)
	for _, o := range all.Orders {
		if o.Number > c.started {
			c.started = o.Number
			h.start(ctx, all.Caller, c, o)
		}
	}
}

func (c *caller) keepOnly(wanted []order) {
	numbers := map[uint64]bool{}
	for _, o := range wanted {
		numbers[o.Number] = true
	}
	c.exits = slices.DeleteFunc(c.exits, func(e exit) bool { return !numbers[e.Order] })
	for number, p := range c.running {
		if !numbers[number] {
			delete(c.running, number)
			p.Kill()
		}
	}
}

func (h *Host) start(ctx context.Context, from string, c *caller, o order) {
	p, err := h.Local.Launch(ctx, o.Assignment)
	if err != nil {
		c.exits = append(c.exits, exit{Order: o.Number, Why: err.Error()})
		return
	}
	h.Log.Info("started a process", zap.String("actor", string(o.Assignment.Actor)))
	c.running[o.Number] = p
	h.children.Go(func() {
		why := p.Wait()
		h.mu.Lock()
		defer h.mu.Unlock()
		if c.running[o.Number] != nil {
			delete(c.running, o.Number)
			c.exits = append(c.exits, exit{Order: o.Number, Why: why.Error(), Refused: errors.Is(why, bus.ErrRefused)})
			h.report(from, c)
		}
	})
}

// endOrphans ends the processes of a clock that was killed.
func (h *Host) endOrphans() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.callers {
		if h.Conn.Online() {
			c.silence++
		}
		if c.silence > launcherPatience {
			c.keepOnly(nil)
		}
	}
}

func (h *Host) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leaving = true
	for id, c := range h.callers {
		c.keepOnly(nil)
		h.report(id, c)
	}
}

// Check returns nil once a host of that name answers a roll call, and an error if
// none has in the time that a launcher would wait.
func Check(ctx context.Context, link Link, name string) error {
	ctx, stopWatching := link.Conn.Watch(ctx)
	defer stopWatching()
	id, found := rand.Text(), make(chan struct{}, 1)
	stop, err := listen(&link, link.reportSubject(id), func(*report) {
		if len(found) == 0 {
			found <- struct{}{}
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	tick := time.Tick(cmp.Or(link.Beat, defaultBeat))
	for range hostPatience {
		link.send(link.rollSubject(), &rollCall{Caller: id, Release: link.Release, Checking: name})
		select {
		case <-found:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
	}
	return fmt.Errorf("no host named %s answers on the bus", name)
}
