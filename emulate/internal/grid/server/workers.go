package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// silence is how long after its last report a worker gets no new jobs.
	silence = 3 * api.Heartbeat
	// linger is how long the answer to a result waits for the slot's next job, so
	// that both are stored in one write.
	linger = 20 * time.Millisecond
	// tombstone is how long a worker that left is remembered, against a report of
	// its own that was overtaken.
	tombstone = time.Minute
	// tasksSize keeps an answer within a message. The worker comes back at once.
	tasksSize = 4 << 20
)

// A worker is known from its reports, or after a restart from its jobs.
type worker struct {
	// id is that of its token, a dot, and the name that it drew.
	id, site string
	machine  api.Machine
	seq      uint64
	heard    time.Time
	// calls counts its reports that we have not answered. It cannot speak meanwhile.
	calls       int
	expires     time.Time
	unavailable string
	gone        bool

	// parts are those assigned to it that have no result.
	parts map[api.PartID]*api.Job
	news  signal
	nodes []*node
}

func (g *grid) worker(id, site string) *worker {
	w := g.workers[id]
	if w == nil {
		w = &worker{id: id, site: site, heard: time.Now(), parts: map[api.PartID]*api.Job{}}
		g.workers[id] = w
	}
	return w
}

// adopt expects the workers of the running jobs. Their grace begins now.
func (g *grid) adopt() {
	for _, j := range g.book.jobs {
		for rank, part := range j.Parts {
			if part.Result == nil && !j.Ended() {
				w := g.worker(part.Worker, part.Site)
				w.machine.Host, w.parts[partID(j, rank)] = part.Host, j
			}
		}
	}
}

func (w *worker) silent(now time.Time) bool {
	return w.seq == 0 || w.calls == 0 && now.Sub(w.heard) > silence
}

// unavailable says why a worker gets no new jobs, or returns "".
func (g *grid) unavailable(w *worker, now time.Time) string {
	switch {
	case w.gone:
		return "it has left"
	case w.silent(now):
		return "it is silent"
	case w.unavailable != "":
		return w.unavailable
	}
	return g.paused
}

// takes reports whether a worker can be given a job now.
func (g *grid) takes(w *worker, j *api.Job, now time.Time) bool {
	if g.unavailable(w, now) != "" {
		return false
	}
	// A malleable command is offered every idle node, and would bounce off an unfit one for ever.
	walltime := j.Spec.Walltime
	return w.expires.IsZero() || j.Resumable() || walltime > 0 && walltime.Seconds() <= w.expires.Sub(now).Seconds()
}

func (g *grid) anyCommandRuns() bool {
	for _, w := range g.workers {
		if len(w.parts) > 0 {
			return true
		}
	}
	return false
}

// isWorkerName reports whether a name can be part of a subject.
func isWorkerName(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// sync takes a worker's report, and answers when there is something new for it.
func (g *grid) sync(ctx context.Context, caller api.Grant, r *api.Report) (*api.Orders, error) {
	if !isWorkerName(r.Worker) || r.Seq == 0 || r.Machine.Slots < 1 || r.Machine.Slots > api.MaxSlots {
		return nil, badinput.Errorf("", 0, "the worker's report is malformed")
	}
	g.mu.Lock()
	w := g.worker(caller.ID+"."+r.Worker, caller.Site)
	wait := api.Heartbeat
	if r.Seq >= w.seq && !w.gone {
		g.hear(w, r)
	}
	for _, part := range r.Parts {
		if j := w.parts[part.ID]; j != nil && part.Suspending {
			g.suspend(j) // the worker is draining, and the other ranks must stop too
		}
		if part.Result != nil {
			g.record(w, part.ID, part.Result)
			wait = linger
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	w.calls++
	orders, news := w.orders(r)
	for patient := !r.Urgent; patient && !news && w.seq == r.Seq; orders, news = w.orders(r) {
		patient = g.await(ctx, &w.news)
	}
	g.mu.Unlock()

	err := g.commit()
	g.mu.Lock()
	defer g.mu.Unlock()
	w.calls, w.heard = w.calls-1, time.Now()
	return orders, err
}

func (g *grid) hear(w *worker, r *api.Report) {
	now := time.Now()
	if w.machine.Slots == 0 {
		w.machine = r.Machine
		g.events.add(0, fmt.Sprintf("worker %s joined %s with %s", w.machine.Host, w.site, w.machine.Size()))
		g.warnIfUnlike(w)
	}
	if w.silent(now) || w.unavailable != r.Unavailable {
		g.poke()
	}
	if r.Remaining > 0 {
		w.expires = now.Add(time.Duration(min(r.Remaining, 100*365*protocol.Day)) * time.Microsecond)
	}
	w.seq, w.heard, w.unavailable = r.Seq, now, r.Unavailable
	w.news.raise() // its last report need wait no longer
}

// orders returns what w should have, and whether that is news to it.
func (w *worker) orders(r *api.Report) (_ *api.Orders, news bool) {
	held := make(map[api.PartID]api.Held, len(r.Parts))
	for _, part := range r.Parts {
		held[part.ID] = part
		news = news || part.Result == nil && w.parts[part.ID] == nil
	}
	orders, room := new(api.Orders), tasksSize
	for id, j := range w.parts {
		order := api.Order{ID: id, Stop: j.Verdict != nil, Suspend: j.Suspending}
		part, has := held[id]
		if !has {
			if room < 0 {
				continue
			}
			order.Task, room = taskOf(j), room-sizeOf(&j.Request)-sizeOf(j.Saved)
		}
		news = news || !has || order.Stop && !part.Stopping || order.Suspend && !part.Suspending
		orders.Parts = append(orders.Parts, order)
	}
	return orders, news
}

func taskOf(j *api.Job) *api.Task {
	task := &api.Task{Command: *j.Spec.Command, Inputs: j.Inputs, Walltime: j.Spec.Walltime, Malleable: j.Resumable(), Saved: j.Saved}
	task.Digest, task.Rules = j.Task != 0, j.Rules
	for _, part := range j.Parts {
		task.Peers = append(task.Peers, part.Host)
	}
	return task
}

// sizeOf returns how many bytes a value takes in a message.
func sizeOf(value any) int {
	data, _ := protocol.Encode(value) // it came in one
	return len(data)
}

func (g *grid) leave(_ context.Context, caller api.Grant, f *api.Farewell) (*api.None, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w := g.workers[caller.ID+"."+f.Worker]; w != nil && !w.gone {
		g.lose(w, f.Why)
	}
	return &api.None{}, nil
}

// lose gives a worker up, and queues its jobs again.
func (g *grid) lose(w *worker, why string) {
	if text := fmt.Sprintf("worker %s of %s %s", w.machine.Host, w.site, why); len(w.parts) > 0 {
		g.warn("%s", text)
	} else {
		g.events.add(0, text)
	}
	w.gone, w.heard = true, time.Now()
	for _, j := range w.parts { // abandon removes the job's other parts too
		g.abandon(j, why)
	}
	g.door.removeNodes(w)
	g.poke()
}

func (g *grid) expireWorkers(now time.Time) {
	for id, w := range g.workers {
		switch quiet := now.Sub(w.heard); {
		case w.calls > 0:
		case w.gone && quiet > tombstone:
			delete(g.workers, id)
		case !w.gone && quiet > g.Grace:
			g.lose(w, "was silent for more than "+units.Human(protocol.Seconds(g.Grace.Seconds())))
			// It may come back, as a new worker under its old name.
			delete(g.workers, id)
		}
	}
}

// loseTokens gives up the workers of tokens that were revoked.
func (g *grid) loseTokens(revoked []api.Grant) {
	for id, w := range g.workers {
		if !w.gone && slices.ContainsFunc(revoked, func(grant api.Grant) bool { return strings.HasPrefix(id, grant.ID+".") }) {
			g.lose(w, "had its token revoked")
		}
	}
}
