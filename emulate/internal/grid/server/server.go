// Package server is the shell around a standing grid's state: it does the I/O that
// grid/state asks for. It answers users and workers, writes the ledger, and plays the
// actors of one epoch after another. It decides nothing about jobs.
//
// The state is under one lock, which is never held while waiting. No order to a worker
// and no acknowledgement leaves before the changes behind it are stored: see commit.
package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/busserver"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// The defaults of Config.
const (
	DefaultGrace        = 15 * time.Minute
	DefaultMinFree      = 200e6
	DefaultSegmentSize  = 64e6
	DefaultKeepSegments = 32
)

// Config says how to run a grid.
type Config struct {
	Scenario *scenario.Scenario
	// Source is the scenario's file or built-in name, for LastScenario.
	Source string
	// Settings are the KEY=VALUE that changed the scenario, for LastSettings.
	Settings []string
	// Dir, Listen and Advertise are as in busserver.Config.
	Dir, Listen, Advertise string
	// Bus, if it has a URL, carries the ledger, the files and the actors' rounds.
	Bus bus.Endpoint
	// Replicas and MaxBytes are for the streams on Bus, as in ledger.Config.
	Replicas int
	MaxBytes int64
	// Pacer defaults to one at speed 1.
	Pacer *clock.Pacer
	// Processes is the most that the actors share. Zero gives each its own.
	Processes int
	// Launcher may replace the one that starts the actors' processes here.
	Launcher func(conn *bus.Conn, grid string, local pool.Launcher) (pool.Launcher, error)
	// Watch may return a Watcher, such as a dashboard. It is called once.
	Watch func(View) (Watcher, error)

	// Grace is how long a worker may be silent before its jobs are queued again.
	Grace time.Duration
	// MinFree is the space in Dir below which no command is dispatched.
	MinFree int64
	// SegmentSize is how many bytes of messages end an epoch, and KeepSegments how
	// many epochs keep their trace.
	SegmentSize  int64
	KeepSegments int

	// StandIn, if set, makes the grid a stand-in for Slurm, whose jobs are that user's.
	StandIn *standin.Owner
	// Prepare, if set, is called once Dir is this grid's, and before it takes calls.
	Prepare func() error

	// TokenFiles are written before the first actor is launched.
	TokenFiles []TokenFile
	// Ready is told where the grid listens, once it takes calls.
	Ready func(address string)
	Log   *zap.Logger
}

// A Watcher observes every step of a grid, and is Reset before each epoch.
type Watcher interface {
	engine.Observer
	Reset()
	Close()
}

// View is what a Watcher may ask of the grid, from any goroutine.
type View struct {
	// Secret is the same at each start, and opens nothing of the grid.
	Secret string
	Status func() *api.Status
	// Traces returns the files of the trace, oldest first.
	Traces func() []string
	// Inject lets in an event, which is YAML.
	Inject func(ctx context.Context, event string) (*api.Injected, error)
}

var errDown = errors.New("the grid was taken down")

type grid struct {
	Config
	plan  *compile.Plan
	calls callTable
	// access is the NATS server through which users and workers call.
	access *busserver.Server
	ledger *ledger.Ledger
	// storeConn is the ledger's connection.
	storeConn *bus.Conn
	watcher   Watcher
	// launcher starts the actors' processes.
	launcher pool.Launcher
	// load and publisher observe the actors, and do not need mu.
	load      *background
	publisher *publisher
	started   api.Stamp
	// standIn is nil unless the grid is one.
	standIn *standIn

	// life ends, by stop, when the grid must.
	life context.Context
	stop context.CancelCauseFunc
	// wake interrupts the epoch's wait for its next instant.
	wake chan struct{}
	// archiving is held to move jobs in or out of the archive, and submitting while
	// a batch is read and replaced.
	archiving, submitting sync.Mutex

	journal journal
	uploads *uploads
	// arriving is the size of the chunks that are being stored.
	arriving atomic.Int64
	// reserveMissing is why the ledger does not hold its reserve.
	reserveMissing atomic.Pointer[error]

	mu      sync.Mutex
	state   *state.State
	unsaved unsaved
	events  events
	// orders tells of each worker whose report is waiting that its orders have changed.
	orders map[string]*signal
	// meetings are those of the ranks of MPI programs.
	meetings map[api.ID]*meeting
	// dirty says that the state may have inputs for the actors, and flushDue that it is
	// time to write their trace out.
	dirty, flushDue bool
	// pool is the present epoch's, and flushed tells of its trace.
	pool    *pool.Pool
	flushed signal
	// ended tells of jobs that end.
	ended      signal
	injections injections
}

// Up runs a grid until ctx ends or a user takes it down. Commands go on running
// on their workers, and the next Up adopts them.
func Up(ctx context.Context, config Config) error {
	if err := config.checkTokenFiles(); err != nil {
		return err
	}
	g := newGrid(config)
	g.life, g.stop = context.WithCancelCause(ctx)
	defer g.stop(nil)
	err := g.up()
	if ctx.Err() != nil || errors.Is(err, errDown) {
		return nil
	}
	return err
}

func newGrid(c Config) *grid {
	c.Log, c.Pacer = cmp.Or(c.Log, zap.NewNop()), cmp.Or(c.Pacer, clock.NewPacer(1))
	c.Grace, c.SegmentSize = cmp.Or(c.Grace, DefaultGrace), cmp.Or(c.SegmentSize, DefaultSegmentSize)
	c.KeepSegments = cmp.Or(c.KeepSegments, DefaultKeepSegments)
	plan, started := compile.Scenario(c.Scenario, compile.Options{Standing: true}), api.Now()
	return &grid{
		Config: c, plan: plan, calls: newCallTable(), started: started, wake: make(chan struct{}, 1),
		journal: journal{wanted: make(chan struct{}, 1)}, uploads: newUploads(), load: newBackground(),
		state: state.New(plan, c.Grace, started), orders: map[string]*signal{},
	}
}

func (g *grid) up() (err error) {
	g.access, err = busserver.Open(busserver.Config{Dir: g.Dir, Listen: g.Listen, Advertise: g.Advertise, Store: g.Bus.URL == "", Log: g.Log})
	if err != nil {
		return err
	}
	defer g.access.Close()
	defer g.stop(nil) // so that calls end before their server does

	store, rounds, err := g.connect()
	if err != nil {
		return err
	}
	defer store.Close()
	defer rounds.Close()
	defer g.closeStandIn()
	g.storeConn = store
	if err := g.recover(); err != nil {
		return err
	}
	g.launcher = pool.Children{Bus: g.roundsEndpoint(), LogLevel: min(g.Log.Level(), zap.FatalLevel)}
	if g.Launcher != nil {
		if g.launcher, err = g.Launcher(rounds, g.access.Grid(), g.launcher); err != nil {
			return err
		}
	}
	if g.Watch != nil {
		view := View{Secret: g.access.Secret("watcher"), Status: g.status, Traces: g.tracePaths, Inject: g.injectOnce}
		if g.watcher, err = g.Watch(view); err != nil {
			return err
		}
	}
	if g.watcher != nil {
		defer g.watcher.Close()
	}
	listeners, err := g.access.OpenOutlet()
	if err != nil {
		return err
	}
	g.publisher = startPublisher(g.life, listeners)
	if err := g.open(); err != nil {
		return err
	}
	go g.tick()
	if g.standIn != nil {
		go g.runScripts()
	}
	return g.runEpochs(pool.Config{Conn: rounds, Launcher: g.launcher, Seed: g.Scenario.Seed, Limit: g.Processes, Log: g.Log})
}

// recover reads the ledger, and takes it over from any earlier clock.
func (g *grid) recover() (err error) {
	g.ledger, err = ledger.Open(g.life, g.storeConn.NATS(), ledger.Config{
		Grid: g.access.Grid(), Replicas: g.Replicas, MaxBytes: g.MaxBytes,
		Reserve: g.Bus.URL != "", Blocked: g.access.StoreFailure, Log: g.Log,
	}, func(c *ledger.Change) { g.apply(state.Restored{Change: c}) })
	if err != nil {
		return err
	}
	isNew, traced := g.state.Epoch() == 0 && len(g.ledger.Losses()) == 0, g.segments()
	if len(traced) > 0 {
		if isNew {
			return errOtherLedger(g.Dir)
		}
		// The last epoch's number may be in a damaged record, or have found no room.
		g.apply(state.Restored{Change: &ledger.Change{Epoch: max(g.state.Epoch(), traced[len(traced)-1]), LastID: g.state.LastID()}})
	}
	for _, name := range g.realSites() {
		if err := g.Scenario.CheckRealSite("a worker's token", name); err != nil {
			return err
		}
	}
	if err := g.findMissingRuns(); err != nil {
		return err
	}
	if g.StandIn != nil {
		if err := g.openStandIn(); err != nil {
			return err
		}
	}
	g.apply(state.Tick{Shortage: disk.Low(g.Dir, g.MinFree)})
	g.beginEpoch()
	// A grid with a full store must start, or nobody could prune it.
	if err := g.save(false); err != nil && (isNew || !errors.Is(err, ledger.ErrFull)) {
		return err
	}
	go g.writeJournal()
	go g.tendStore()
	g.checkFiles()
	return context.Cause(g.life)
}

// findMissingRuns reads from the archive the runs that studies under way have had.
func (g *grid) findMissingRuns() error {
	var found state.RunsFound
	archive := finder{grid: g}
	for _, id := range g.state.MissingRuns() {
		run, err := archive.find(g.life, id)
		if err != nil {
			return err
		}
		if run != nil {
			found.Runs = append(found.Runs, run)
		}
	}
	g.apply(found)
	return nil
}

// open lets users and workers in.
func (g *grid) open() error {
	if err := g.rememberScenario(); err != nil {
		return err
	}
	if g.Prepare != nil {
		if err := g.Prepare(); err != nil {
			return err
		}
	}
	if err := g.access.Serve(g.answer); err != nil {
		return err
	}
	for _, file := range g.TokenFiles {
		t, err := g.issue(api.Grant{Role: file.Role, Site: file.Site, Label: file.label()})
		if err == nil {
			err = writeToken(file.Path, t)
		}
		if err != nil {
			return err
		}
	}
	if err := writeToken(filepath.Join(g.Dir, token.OwnerFile), g.access.Own(token.Owner)); err != nil {
		return err
	}
	if g.Ready != nil {
		g.Ready(g.access.Address())
	}
	return nil
}

// beginEpoch tells the state of one. The caller holds g.mu, or is alone.
func (g *grid) beginEpoch() {
	g.advance()
	g.Pacer.Restart(0)
	g.apply(state.EpochBegins{Scale: g.planningScale()})
}

// tick does what is due by the wall clock. It goes on while an actor holds the
// epoch up.
func (g *grid) tick() {
	for api.Sleep(g.life, time.Second) == nil {
		shortage := g.shortage()
		g.mu.Lock()
		g.flushDue = true
		g.apply(state.Tick{Shortage: shortage})
		g.mu.Unlock()
		g.journal.request()
	}
}

// planningScale converts the wall-clock durations of commands to virtual ones.
func (g *grid) planningScale() float64 {
	if speed := g.Pacer.Pace().Speed; !math.IsInf(speed, 1) {
		return speed
	}
	return 1
}
