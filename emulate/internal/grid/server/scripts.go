package server

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/scripts"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// defaultPath is for a script that was submitted without one.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// standIn is the shell's part of the stand-in for Slurm.
type standIn struct {
	grid   *slurmsite.Grid
	runner *scripts.Runner
	// dir is the grid's, as an absolute path. Sender is the token in whose name scripts are stored.
	dir, sender string
	// begun is closed once the faults that are planned for time zero hold. Calls wait for that.
	begun chan struct{}

	// The grid's lock guards the rest. Ordered tells of orders, and changed of anything
	// that a Watch may wait for.
	orders           []state.ScriptOrder
	ordered, changed signal
	// latest has the script that each job started last, until it has exited.
	latest  map[api.ID]startedScript
	answers answers
}

type startedScript struct {
	id state.ScriptID
	*scripts.Script
}

// openStandIn comes between the reading of the ledger and the first epoch.
func (g *grid) openStandIn() error {
	dir, err := filepath.Abs(g.Dir)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(dir, spoolFolder)); err != nil {
		return err
	}
	clusters := slurmsite.New(g.Scenario, *g.StandIn)
	runner, err := scripts.NewRunner(clusters.KillWait)
	if err != nil {
		return err
	}
	g.standIn = &standIn{grid: clusters, runner: runner, dir: dir, sender: g.access.Own(token.Owner).ID, latest: map[api.ID]startedScript{}}
	g.standIn.begun = make(chan struct{})
	g.apply(state.StandIn{Grid: clusters})
	return nil
}

// closeStandIn kills the scripts. The grid has stopped by then, so none of their ends is stored.
func (g *grid) closeStandIn() {
	if g.standIn != nil {
		g.stop(nil)
		g.standIn.runner.Close()
	}
}

// spoolFolder has the scripts that run.
const spoolFolder = "slurm-spool"

// carryOut takes what an event means for the stand-in.
func (in *standIn) carryOut(ready *state.Ready) {
	if ready.Scripts != nil {
		in.orders = append(in.orders, ready.Scripts...)
		in.ordered.raise()
	}
	if ready.Store != nil || ready.Signalled {
		in.changed.raise()
	}
}

// runScripts lets calls in, and then gives the state's orders to the runner, each once its cause is stored.
func (g *grid) runScripts() {
	in := g.standIn
	g.mu.Lock()
	defer g.mu.Unlock()
	g.play(g.life, nil)
	close(in.begun)
	for len(in.orders) > 0 || g.await(g.life, &in.ordered) {
		orders := in.orders
		in.orders = nil
		g.mu.Unlock()
		err := g.commit()
		g.mu.Lock()
		if err != nil {
			return
		}
		for _, order := range orders {
			g.obey(order)
		}
	}
}

func (g *grid) obey(order state.ScriptOrder) {
	in := g.standIn
	latest := in.latest[order.Script.Job]
	switch {
	case order.Start != nil:
		script := in.runner.Start(latest.Script, func() (*scripts.Launch, error) { return g.launchOf(order.Start) })
		in.latest[order.Script.Job] = startedScript{order.Script, script}
		go g.awaitScript(order.Script, script)
	case latest.id != order.Script: // it has exited
	case order.Stop != "":
		latest.Stop(order.Stop, order.Kill)
	default:
		latest.Signal(order.Signal, order.All)
	}
}

func (g *grid) awaitScript(id state.ScriptID, script *scripts.Script) {
	exit, err := script.Wait()
	if g.life.Err() != nil {
		return
	}
	if err != nil {
		g.Log.Warn("a job's script could not be started", zap.Stringer("job", id.Job), zap.Error(err))
	}
	g.lockAtPresent()
	if g.standIn.latest[id.Job].id == id {
		delete(g.standIn.latest, id.Job)
	}
	g.apply(state.ScriptExited{Script: id, Exit: exit, Failure: err})
	g.mu.Unlock()
	g.journal.request()
}

// launchOf reads a job's script and environment from the store.
func (g *grid) launchOf(j *api.Job) (*scripts.Launch, error) {
	var inputs [2][]byte
	for i, blob := range j.Inputs {
		var err error
		inputs[i], err = io.ReadAll(g.openBlob(g.life, blob))
		if err != nil {
			return nil, err
		}
	}
	in, r := g.standIn, j.Slurm.Request
	env := strings.FieldsFunc(string(inputs[1]), func(c rune) bool { return c == 0 })
	l := &scripts.Launch{
		Text: inputs[0], Args: r.Args, Dir: r.Dir, Append: r.Append, Umask: r.Umask, Node: slurmsite.FirstNodes(&j.Slurm.Job, 1),
		Env:  slices.Concat(env, in.grid.Variables(j.Slurm), []string{in.pathFor(env)}),
		Path: filepath.Join(in.dir, spoolFolder, fmt.Sprintf("job%05d", j.ID), "slurm_script"),
	}
	l.Stdin, l.Stdout, l.Stderr = slurmsite.Files(j.Slurm)
	return l, nil
}

// pathFor returns a PATH in which a script finds the stand-in's commands before any others.
func (in *standIn) pathFor(env []string) string {
	var path string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		}
	}
	bin := filepath.Join(in.dir, "bin") + string(filepath.ListSeparator)
	return "PATH=" + bin + strings.TrimPrefix(cmp.Or(path, defaultPath), bin)
}
