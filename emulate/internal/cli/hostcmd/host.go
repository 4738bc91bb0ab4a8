// Package hostcmd holds the commands that spread actors over machines: host and compose.
package hostcmd

import (
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
)

type hostFlags struct {
	join, name string
	bus        option.Bus
	check      bool
}

// Host returns the host command.
func Host(a *app.App) *cobra.Command {
	var f hostFlags
	cmd := &cobra.Command{
		Use:   "host --join TOKEN [ACTOR...]",
		Short: "Run actors on this machine, for a clock on another",
		Long: `Run actors on this machine, a process each, for a clock that was started with --remote.
An ACTOR is an address such as batch/lyon, a glob such as '*/lyon', or "spawned" for runners
and other actors that are started on the way. With none, the host takes any.`,
		Example: `  gridstage host --join @host.token site/lyon batch/lyon
  gridstage host --join @host.token spawned`,
		RunE: func(cmd *cobra.Command, args []string) error { return serveHost(a, cmd, args, &f) },
	}
	hostname, _ := os.Hostname() // an empty name is only less helpful
	cmd.Flags().StringVar(&f.join, "join", "", "the `token` of `gridstage token --host` or of `gridstage bus`, or @FILE")
	cmd.Flags().StringVar(&f.name, "name", hostname, "the `name` of this host in logs")
	cmd.Flags().BoolVar(&f.check, "check", false, "only check that the host of that name answers")
	f.bus.Register(cmd)
	cmd.MarkFlagsOneRequired("join", "bus")
	cmd.MarkFlagsMutuallyExclusive("join", "bus")
	return cmd
}

func serveHost(a *app.App, cmd *cobra.Command, takes remote.Actors, f *hostFlags) error {
	if len(takes) == 0 {
		takes = remote.Actors{"*"}
	}
	if err := takes.Check(""); err != nil {
		return err
	}
	endpoint, grid, err := f.destination()
	if err != nil {
		return err
	}
	conn, err := bus.Connect(endpoint, "host "+f.name)
	if err != nil {
		return err
	}
	defer conn.Close()
	link := remote.Link{Conn: conn, Grid: grid, Release: version.String()}
	if f.check {
		return remote.Check(cmd.Context(), link, f.name)
	}
	terminal.Say(cmd.ErrOrStderr(), "%s is on the bus at %s, and takes %v", f.name, endpoint, takes)
	children := pool.Children{Bus: endpoint, LogLevel: min(a.Log.Level(), zap.FatalLevel)}
	return (&remote.Host{Link: link, Name: f.name, Takes: takes, Local: children, Log: a.Log}).Serve(cmd.Context())
}

// destination returns the bus to join, and the standing grid on it, if any.
func (f *hostFlags) destination() (_ bus.Endpoint, grid string, _ error) {
	if f.bus.Address != "" {
		endpoint, err := f.bus.Parse()
		return endpoint, "", err
	}
	t, err := token.Parse(f.join)
	switch {
	case err != nil:
	case t.Role == token.Host:
		grid = t.Grid
	case t.Role != token.Bus:
		err = badinput.Errorf("--join", 0, "this is %v; gridstage token --host prints one for a host", t)
	}
	return t.Endpoint, grid, err
}
