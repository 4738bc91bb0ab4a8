package server

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
)

// linger is how long the answer to a result waits for the slot's next job, so that
// both are stored in one write.
const linger = 20 * time.Millisecond

// isWorkerName reports whether a name can be part of a subject.
func isWorkerName(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func isMachine(m *api.Machine) bool {
	return m.Slots >= 1 && m.Slots <= api.MaxSlots && m.GPUs >= 0 && m.GPUs <= api.MaxGPUs && m.Memory >= 0
}

func workerID(caller api.Grant, name string) string { return caller.ID + "." + name }

// sync takes a worker's report, and answers when there is something new for it.
func (g *grid) sync(ctx context.Context, caller api.Grant, r *api.Report) (*api.Orders, error) {
	if !isWorkerName(r.Worker) || r.Seq == 0 || !isMachine(&r.Machine) || len(r.Cached) > api.MaxCached {
		return nil, badinput.Errorf("", 0, "the worker's report is malformed")
	}
	id, wait := workerID(caller, r.Worker), api.Heartbeat
	for _, part := range r.Parts {
		if part.Result != nil {
			wait = linger
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()

	g.mu.Lock()
	g.apply(state.Reported{Worker: id, Site: caller.Site, Report: r})
	orders, urgent := g.state.Orders(id, r)
	for patient := !r.Urgent; patient && !urgent; {
		patient = g.awaitOrders(ctx, id)
		orders, urgent = g.state.Orders(id, r)
	}
	g.mu.Unlock()

	err := g.commit()
	g.lockAndApply(state.Answered{Worker: id})
	return orders, err
}

// awaitOrders is await for a change in a worker's orders.
func (g *grid) awaitOrders(ctx context.Context, worker string) bool {
	if g.orders[worker] == nil {
		g.orders[worker] = new(signal)
	}
	news := g.orders[worker]
	raised := g.await(ctx, news)
	if !raised && g.orders[worker] == news {
		news.raise() // for any other report that waits, since nobody will from here on
		delete(g.orders, worker)
	}
	return raised
}

func (g *grid) leave(_ context.Context, caller api.Grant, f *api.Farewell) (*api.None, error) {
	g.lockAndApply(state.Left{Worker: workerID(caller, f.Worker), Why: f.Why})
	return &api.None{}, nil
}

func (g *grid) setDrain(_ context.Context, caller api.Grant, d *api.Drain) (*api.None, error) {
	isSite := slices.Contains(g.realSites(), d.Target)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !isSite && !g.state.Drainable(d.Target) {
		return nil, badinput.Errorf("", 0, "there is no real site, worker or worker's host %q; gridstage status lists them", d.Target)
	}
	g.apply(state.Drained{Drain: api.Drain{Target: d.Target, By: nameOf(caller), Undo: d.Undo}})
	return &api.None{}, nil
}
