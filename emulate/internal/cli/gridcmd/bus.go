package gridcmd

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
)

func listenFlags(cmd *cobra.Command, listen, advertise *string) {
	cmd.Flags().StringVar(listen, "listen", "", "the `HOST:PORT` to listen on (default: as last time, or a free port of 127.0.0.1)")
	cmd.Flags().StringVar(advertise, "advertise", "", "the `addresses` to put in tokens, with commas, if they are not those of --listen")
}

// Bus returns the bus command.
func Bus(a *app.App) *cobra.Command {
	var config server.BusConfig
	var check string
	cmd := &cobra.Command{
		Use:     "bus --dir DIR",
		Short:   "Run a NATS server for a grid whose clock is elsewhere",
		Example: "  gridstage bus --dir bus --listen 0.0.0.0:4222\n  gridstage up --dir grid --bus @bus/bus.token",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if check != "" {
				return checkBus(check)
			}
			if config.Dir == "" {
				return badinput.Errorf("--dir", 0, "name a folder")
			}
			if config.TokenFile == "" {
				config.TokenFile = filepath.Join(config.Dir, "bus.token")
			}
			config.Log, config.Ready = a.Log, func(address string) {
				terminal.Say(cmd.ErrOrStderr(), "the bus listens on %s; use it with --bus @%s", address, config.TokenFile)
			}
			return server.ServeBus(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Dir, "dir", "", "the `folder` for its secrets and its store")
	listenFlags(cmd, &config.Listen, &config.Advertise)
	flags.StringVar(&config.TokenFile, "write-token", "", "the `file` for its token (default: bus.token in --dir)")
	flags.StringVar(&check, "check", "", "only see whether the bus of this token `file` answers")
	cmd.MarkFlagsOneRequired("dir", "check")
	return cmd
}

func checkBus(tokenFile string) error {
	endpoint, err := server.BusOptions{Address: "@" + tokenFile}.Endpoint()
	if err != nil {
		return err
	}
	conn, err := bus.Connect(endpoint, "check")
	if err == nil {
		conn.Close()
	}
	return err
}
