// Package gridcmd holds the commands that keep a grid up and show its state: up, slurm up,
// down, prune, bus, token, listener, inject, drain, undrain, status, sites and tail.
package gridcmd

import (
	"cmp"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

type upFlags struct {
	config      server.Config
	scenario    option.Scenario
	bus         option.Bus
	http        option.HTTP
	processes   option.Processes
	tokenFiles  []string
	inContainer bool
}

func newUpFlags(processes option.Processes) *upFlags {
	return &upFlags{processes: processes, config: server.Config{
		Grace: server.DefaultGrace, MinFree: server.DefaultMinFree, SegmentSize: server.DefaultSegmentSize,
	}}
}

// Up returns the up command.
func Up(a *app.App) *cobra.Command {
	f := newUpFlags(engine.Each)
	cmd := &cobra.Command{
		Use:   "up [SCENARIO] --dir DIR",
		Short: "Run a standing grid, which takes jobs and real workers",
		Long: "Run a standing grid until it is interrupted or taken down. It has the scenario's emulated sites, and a real " +
			"site for each name that workers join under. Started again with the same --dir, it goes on with its jobs, " +
			"and with the same SCENARIO and --set unless a SCENARIO is named.",
		Example: `  gridstage up --dir grid
  gridstage up my.yaml --dir grid --listen 0.0.0.0:7422 --http 127.0.0.1:8080`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.configure(a, cmd, args, recall); err != nil {
				return err
			}
			f.config.Ready = func(address string) { f.greet(cmd, address) }
			return server.Up(cmd.Context(), f.config)
		},
	}
	f.register(a, cmd)
	return cmd
}

func (f *upFlags) register(a *app.App, cmd *cobra.Command) {
	c, flags := &f.config, cmd.Flags()
	flags.StringVar(&c.Dir, "dir", "", "the `folder` for the grid's secrets, ledger, files and traces")
	_ = cmd.MarkFlagRequired("dir") // it was just defined
	listenFlags(cmd, &c.Listen, &c.Advertise)
	f.scenario.Register(cmd)
	f.bus.Register(cmd)
	flags.IntVar(&c.Replicas, "bus-replicas", 0, "keep `N` copies of the ledger and the files on --bus (default: as they are; at first 3, or 1 on a single server)")
	flags.Var((*option.ByteSize)(&c.MaxBytes), "bus-max-bytes", "the most that the ledger and the files may take on --bus; 0 leaves it as it is, at first without a limit")
	f.http.Register(cmd)
	flags.Var(&f.processes, "processes", "give each actor a process, or pack them into N")
	flags.StringArrayVar(&f.tokenFiles, "write-token", nil, "keep a token in a file, as `ROLE=FILE` with user, host or site:NAME; may be repeated")
	flags.Var((*option.WallTime)(&c.Grace), "grace", "how long a worker may be silent before its jobs are queued again")
	flags.Var((*option.ByteSize)(&c.MinFree), "min-free", "pause dispatch while --dir has less space than this")
	flags.Var((*option.ByteSize)(&c.SegmentSize), "segment-size", "begin a new epoch and trace after this much of messages")
	flags.IntVar(&c.KeepSegments, "keep-segments", server.DefaultKeepSegments, "keep the traces of the last `N` epochs")
	flags.BoolVar(&f.inContainer, "in-container", false, "print the address and the commands that work outside this Docker container")
	registerRemote(a, cmd, c)
}

// A chooser completes a request for a grid's scenario, and returns the settings to remember.
type chooser func(cmd *cobra.Command, dir string, request *load.Request) ([]string, error)

// configure checks the flags, and completes the configuration by them.
func (f *upFlags) configure(a *app.App, cmd *cobra.Command, args []string, choose chooser) error {
	c := &f.config
	switch {
	case c.Dir == "":
		return badinput.Errorf("--dir", 0, "name a folder")
	case c.Grace < time.Second:
		return badinput.Errorf("--grace", 0, "give at least 1s")
	case c.SegmentSize < 1:
		return badinput.Errorf("--segment-size", 0, "give a size above 0, such as 64MB")
	case c.KeepSegments < 1:
		return badinput.Errorf("--keep-segments", 0, "give 1 or more")
	case c.Replicas < 0 || c.Replicas > 5:
		return badinput.Errorf("--bus-replicas", 0, "give 1 to 5")
	case c.MaxBytes != 0 && c.MaxBytes < ledger.LeastMaxBytes:
		return badinput.Errorf("--bus-max-bytes", 0, "give at least %dMB", ledger.LeastMaxBytes/1_000_000)
	case f.bus.Address == "" && (c.Replicas != 0 || c.MaxBytes != 0):
		return badinput.Errorf("--bus", 0, "--bus-replicas and --bus-max-bytes are for a bus; without one, --min-free guards the disk")
	}
	request, err := f.scenario.Parse(cmd, args)
	if err != nil {
		return err
	}
	if c.Settings, err = choose(cmd, c.Dir, &request); err != nil {
		return err
	}
	c.Source = request.Scenario
	if c.Scenario, err = load.Scenario(request, a.Registry); err != nil {
		return err
	}
	if c.Bus, err = f.bus.Parse(); err != nil {
		return err
	}
	for _, text := range f.tokenFiles {
		file, err := server.ParseTokenFile(text)
		if err != nil {
			return err
		}
		c.TokenFiles = append(c.TokenFiles, file)
	}
	for _, note := range c.Scenario.Notes {
		if c.StandIn == nil || note != scenario.TroublesNote {
			terminal.Say(cmd.ErrOrStderr(), "%s", note)
		}
	}
	c.Pacer = clock.NewPacer(1)
	if c.Scenario.Speed != 0 {
		c.Pacer.SetSpeed(c.Scenario.Pace())
	}
	c.Processes, c.Log = max(int(f.processes), 0), a.Log
	c.Watch = func(view server.View) (server.Watcher, error) { return f.http.WatchGrid(cmd, c, view) }
	if os.Getenv("GOGC") == "" {
		// The heap of a grid is mostly its open jobs, and a grid mostly waits. So we
		// trade some of its time for less headroom.
		debug.SetGCPercent(40)
	}
	return nil
}

// greet says where the grid is, and how to add a worker.
func (f *upFlags) greet(cmd *cobra.Command, address string) {
	c, program := &f.config, "gridstage"
	if f.inContainer {
		container, _ := os.Hostname() // Docker makes it the container's id
		advertised, _, _ := strings.Cut(c.Advertise, ",")
		address, program = cmp.Or(advertised, address), "docker exec "+container+" gridstage"
	}
	terminal.Say(cmd.ErrOrStderr(), "the grid is up on %s, with %s of %s; to add a worker:\n"+
		"  %s token --grid %s --site NAME > worker.token\n  gridstage worker --join @worker.token",
		address, units.Count(len(c.Scenario.Sites), "emulated site"), c.Scenario.Name, program, terminal.ShellWord(c.Dir))
}

// Down returns the down command.
func Down() *cobra.Command {
	return connect.OnGrid(&cobra.Command{
		Use:   "down",
		Short: "Stop a standing grid",
		Long:  "Stop a standing grid. Its jobs stay in its ledger, and running commands go on: the next `up` adopts them.",
		Args:  cobra.NoArgs,
	}, func(conn connect.Connection, _ []string) error { return conn.Down(conn.Ctx) })
}

// Prune returns the prune command.
func Prune() *cobra.Command {
	age, dryRun := option.WallTime(7*24*time.Hour), false
	cmd := connect.OnGrid(&cobra.Command{
		Use:   "prune",
		Short: "Forget old jobs, and free the space of their files",
		Long:  "Forget the jobs that ended long ago, with their files, and the traces of past epochs. A batch is kept until all its jobs are that old.",
		Args:  cobra.NoArgs,
	}, func(conn connect.Connection, _ []string) error {
		pruned, err := api.Prune.Call(conn.Ctx, conn.Conn, &api.Pruning{Age: age.Duration(), DryRun: dryRun})
		if err != nil {
			return err
		}
		verb := "removed"
		if dryRun {
			verb = "would remove"
		}
		terminal.Say(conn.Out, "%s %s and %s older than %v, %.1f MB", verb, units.Count(pruned.Jobs, "job"), units.Count(pruned.Segments, "trace"), &age, float64(pruned.Bytes)/1e6)
		return nil
	})
	cmd.Flags().Var(&age, "older-than", "how long ago a job must have ended; 0 takes all that have")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would go")
	return cmd
}

// registerRemote adds --remote, and has the grid leave those actors to hosts.
func registerRemote(a *app.App, cmd *cobra.Command, config *server.Config) {
	var f option.Remote
	f.Register(cmd)
	config.Launcher = func(conn *bus.Conn, grid string, local pool.Launcher) (pool.Launcher, error) {
		if err := f.Check(config.Processes == 0); err != nil || len(f.Actors) == 0 {
			return local, err
		}
		f.NoteUnmatched(cmd, config.Scenario, compile.Options{Standing: true})
		// It calls the roll for as long as this program runs.
		return remote.NewLauncher(remote.Link{Conn: conn, Grid: grid, Release: version.String()}, f.Actors, local, a.Log)
	}
}
