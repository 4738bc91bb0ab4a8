// Package worker runs a grid's commands on this machine. It only dials out. Each
// report says all that it has, and each answer all that it should have, so it
// needs no memory of what was said before. It does not know why it gets a job.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/cache"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/resources"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// joinPatience is how long a new worker waits for its grid to come up.
	joinPatience = 2 * time.Minute
	// partingPatience is how long one that leaves tries to say so.
	partingPatience = 5 * time.Second
	// reportSize bounds the chunks that one report names. The other results wait.
	reportSize = 100_000
	// resultSize and leftOutSize are the most that the rest of a result, and a line
	// of its LeftOut, take of a report, counted in names of chunks.
	resultSize, leftOutSize = 100, 200
)

// Config says what a worker offers.
type Config struct {
	Token token.Token
	// Host is the name by which the processes of a job reach this machine.
	Host    string
	Slots   int
	WorkDir string
	// Memory is the bytes that jobs may ask for together, and GPUs the names by which CUDA knows those on offer.
	Memory int64
	GPUs   []string
	// HideGPUs keeps them from the jobs that ask for none.
	HideGPUs bool
	// Features are words that a job can require.
	Features []string
	// Containers is the engine that runs images. Without one the worker takes no job that has an image.
	Containers string
	// Cache is the bytes of inputs that are kept for later jobs.
	Cache int64
	// Env is added to the environment of every job, and Wrap put before its command.
	Env, Wrap []string
	// Label is added to the fingerprint.
	Label string
	// Lifetime and IdleExit end the worker. Zero is never.
	Lifetime, IdleExit time.Duration
	// DrainTimeout is how long jobs may go on after the worker is told to stop.
	// Then they are queued again. Zero is no limit.
	DrainTimeout time.Duration
	// MinFree is the space in WorkDir below which it takes no jobs.
	MinFree int64
	// Say tells the operator what the worker is doing.
	Say func(format string, args ...any)
	Log *zap.Logger
}

type worker struct {
	Config
	name     string
	home     *home
	watchdog *watchdog
	shutdown *shutdown
	// Files have a connection of their own, so that they hold up no heartbeat.
	conn, files *api.Conn
	expires     time.Time
	// slots are held by running processes. One that is being killed keeps its
	// own, although the grid has given them away.
	slots   *semaphore.Weighted
	cache   *cache.Cache
	watcher resources.Watcher
	// delegation is nil unless jobs get cgroups.
	delegation *resources.Delegation
	running    sync.WaitGroup
	// cancelLossNotice withdraws the notice that the loss of the connection would print.
	cancelLossNotice func() bool
	// fingerprint is taken once, at the start.
	fingerprint api.Fingerprint

	mu       sync.Mutex
	parts    map[api.PartID]*part
	draining bool
	lastBusy time.Time
	// refreshReport gives up waiting for an answer, since there is more to report.
	refreshReport context.CancelFunc
}

// Run works until its lifetime is over, or until it has drained. It drains when
// ctx ends: it takes no new jobs, and sees those that it has to their end.
func Run(ctx context.Context, config Config) (err error) {
	if config.Token.Role != token.Worker {
		return badinput.Errorf("--join", 0, "this is %s token; gridstage token --site NAME prints a worker's", config.Token.Role.Whose())
	}
	if err := engine(config.Containers).check(); err != nil {
		return badinput.Errorf("--containers", 0, "%v", err)
	}
	w := &worker{
		Config: config, name: strings.ToLower(rand.Text()[:10]), slots: semaphore.NewWeighted(int64(config.Slots)),
		shutdown: newShutdown(ctx, config.DrainTimeout),
		parts:    map[api.PartID]*part{}, refreshReport: func() {}, cancelLossNotice: func() bool { return false },
	}
	life := context.WithoutCancel(ctx)
	if w.Lifetime > 0 {
		var cancel context.CancelFunc
		w.expires = time.Now().Add(w.Lifetime)
		life, cancel = context.WithDeadline(life, w.expires)
		defer cancel()
	}
	if w.home, err = makeHome(w.WorkDir, w.Token.ID, w.name); err != nil {
		return badinput.Wrap(err)
	}
	defer w.home.remove()
	w.cache = cache.New(w.home.path, w.Cache)
	defer w.cache.Clear()
	if w.delegation, err = resources.TakeDelegation(); err != nil {
		w.Say("jobs get no cgroups, and their memory is watched instead: %v", err)
	}
	w.fingerprint = w.takeFingerprint(ctx)
	if w.conn, err = w.dial(ctx); err != nil {
		return err
	}
	defer w.conn.Close()
	if w.files, err = w.dial(ctx); err != nil {
		return err
	}
	defer w.files.Close()
	if w.watchdog, err = startWatchdog(briefing{w.Token.Text(), w.name, w.home.path, engine(w.Containers)}, w.shutdown.evict); err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	defer w.watchdog.dismiss()
	if err := w.conn.ServeLogs(w.name, w.readLog); err != nil {
		return err
	}
	defer context.AfterFunc(w.shutdown.asked, func() { w.drain(toldToStop) })()
	defer context.AfterFunc(w.shutdown.evicting, func() { w.Say("shutting down; the jobs that still run are queued again") })()
	w.reportDeadPredecessors(ctx)
	w.lastBusy = time.Now() // the wait for the grid was no idleness
	return w.leave(w.work(life))
}

// dial waits for a grid that is not up yet, and says so.
func (w *worker) dial(ctx context.Context) (*api.Conn, error) {
	conn, err := api.Dial(ctx, w.Token, 0)
	if !errors.Is(err, api.ErrUnreachable) {
		return conn, err
	}
	w.Say("the grid does not answer at %s; the worker keeps dialling for %v minutes", w.Token.Endpoint, joinPatience.Minutes())
	return api.Dial(ctx, w.Token, joinPatience)
}

// reportDeadPredecessors tells the grid of workers that died here with their watchdog,
// as in a container that was restarted. Their jobs then need not wait out the grace.
func (w *worker) reportDeadPredecessors(ctx context.Context) {
	for name, dead := range abandonedHomes(w.WorkDir, w.Token.ID) {
		if err := engine(w.Containers).removeContainersOf(name); err != nil {
			w.Say("the containers of a dead worker may still run: %v", err)
		}
		if _, err := api.Leave.Call(ctx, w.conn, &api.Farewell{Worker: name, Why: "died"}); err == nil {
			dead.remove()
		}
	}
}

func (w *worker) drain(why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.draining {
		w.Say("draining, because %s; %d running", why, len(w.parts))
		w.draining = true
		for _, p := range w.parts {
			p.suspend() // a malleable job can go on elsewhere
		}
		w.refreshReport()
	}
}

// work sends reports and applies the orders that answer them, until it has drained or must stop.
func (w *worker) work(life context.Context) error {
	// The link is the connection on which the grid has last answered.
	var link context.Context
	for seq := uint64(1); ; seq++ {
		joined := link != nil && link.Err() == nil
		report, ctx, cancel := w.report(life, seq)
		report.Urgent = report.Urgent || !joined
		orders, err := api.Sync.Call(ctx, w.conn, report)
		outdated := ctx.Err() != nil
		cancel()
		switch {
		case life.Err() != nil:
			return life.Err()
		case err == nil:
			if !joined {
				w.Say("joined site %s as %s, with %s", w.Token.Site, w.Host, report.Machine.Size())
				link = w.conn.Link()
				w.cancelLossNotice = context.AfterFunc(link, func() { w.Say("lost the grid; the jobs go on, and the worker keeps dialling") })
			}
			w.home.markConnected()
			if w.applyOrders(orders) == 0 && report.Unavailable == draining {
				return nil
			}
		case !outdated:
			return err
		case report.Unavailable == draining && len(report.Parts) == 0:
			return nil // the grid is out of reach, and no result waits for it
		}
		if w.idleFor(w.IdleExit) {
			w.drain("it has been idle for " + w.IdleExit.String())
		}
	}
}

const (
	draining   = "it is draining"
	toldToStop = "it was told to stop"
)

// report returns all that the worker has, and a context for sending that, which
// ends when it is out of date.
func (w *worker) report(life context.Context, seq uint64) (*api.Report, context.Context, context.CancelFunc) {
	r := &api.Report{Worker: w.name, Seq: seq, Machine: w.machine(), Unavailable: w.diskShortage(), Cached: w.cache.Largest(api.MaxCached)}
	if !w.expires.IsZero() {
		r.Remaining = max(protocol.Seconds(time.Until(w.expires).Seconds()), protocol.Microsecond)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	room := reportSize
	for id, p := range w.parts {
		held := api.Held{ID: id, Stopping: p.stopping.Err() != nil, Suspending: p.suspending.Err() != nil}
		if p.result != nil && room > 0 {
			held.Result = p.result
			room -= len(p.result.Chunks()) + resultSize + leftOutSize*len(p.result.LeftOut)
		}
		r.Parts = append(r.Parts, held)
	}
	// A report is made anew now and then, since the lifetime in it grows stale.
	timeout := 10 * api.Heartbeat
	idle := len(w.parts) == 0
	switch {
	case w.draining && idle:
		r.Unavailable, r.Urgent, timeout = draining, true, partingPatience
	case w.draining:
		r.Unavailable = draining
	case idle && w.IdleExit > 0:
		timeout = min(timeout, time.Until(w.lastBusy.Add(w.IdleExit)))
	}
	ctx, cancel := context.WithTimeout(life, timeout)
	w.refreshReport = cancel
	return r, ctx, cancel
}

func (w *worker) machine() api.Machine {
	return api.Machine{
		Host: w.Host, Slots: w.Slots, Release: version.String(), Fingerprint: w.fingerprint,
		Level: api.LevelResources, Memory: w.Memory, GPUs: len(w.GPUs), Features: w.Features, Containers: w.Containers, MPI: true,
	}
}

// diskShortage says why the disk has no room for jobs, even without the cache.
func (w *worker) diskShortage() string {
	if disk.Low(w.home.path, w.MinFree) == "" {
		return ""
	}
	w.cache.Clear()
	return disk.Low(w.home.path, w.MinFree)
}

// applyOrders makes the worker's parts those of the orders, and counts them.
func (w *worker) applyOrders(orders *api.Orders) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.parts)+len(orders.Parts) > 0 {
		w.lastBusy = time.Now()
	}
	kept := make(map[api.PartID]*part, len(orders.Parts))
	for _, order := range orders.Parts {
		p := w.parts[order.ID]
		if p == nil && order.Task == nil {
			continue // the next report asks for it
		}
		if p == nil {
			p = w.newPart(order.ID, order.Task)
			w.running.Go(p.run)
		}
		kept[order.ID] = p
		if order.Stop {
			p.stop()
		}
		if order.Suspend || w.draining {
			p.suspend()
		}
	}
	for id, p := range w.parts {
		if kept[id] == nil {
			p.drop()
		}
	}
	w.parts = kept
	return len(kept)
}

func (w *worker) idleFor(d time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return d > 0 && len(w.parts) == 0 && time.Since(w.lastBusy) >= d
}

// finished keeps a result until the grid no longer asks for it.
func (w *worker) finished(p *part, result *api.Result) {
	if result.Interrupted {
		w.drain(toldToStop) // first, or the report would offer the slot to the same job
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	p.result = result
	w.refreshReport()
}

// leave kills what still runs, and tells the grid.
func (w *worker) leave(cause error) error {
	w.cancelLossNotice()
	w.applyOrders(&api.Orders{})
	w.running.Wait()
	why := "left"
	if errors.Is(cause, context.DeadlineExceeded) {
		why, cause = "reached the end of its lifetime", nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	if w.conn.Connected() {
		_, _ = api.Leave.Call(ctx, w.conn, &api.Farewell{Worker: w.name, Why: why}) // else the grace runs out
	}
	if cause == nil {
		w.Say("the worker %s", why)
	}
	return cause
}

// readLog returns the next bytes that a running process has printed.
func (w *worker) readLog(r *api.LogRequest) []byte {
	w.mu.Lock()
	p := w.parts[r.Part]
	w.mu.Unlock()
	if p == nil {
		return nil
	}
	return p.peek(r.Stderr, r.Offset)
}
