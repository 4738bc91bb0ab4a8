package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/dashboard"
)

// httpFlags are those of a command that can serve the dashboard.
type httpFlags struct {
	address string
	paused  bool
}

func (f *httpFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "http", "", "serve the dashboard at this `address`: a port on loopback, or HOST:PORT")
	cmd.Flags().BoolVar(&f.paused, "paused", false, "wait after the first instant until the dashboard resumes or steps")
}

// serve starts the dashboard and prints its link. It returns nil without --http.
func (f *httpFlags) serve(cmd *cobra.Command, config dashboard.Config) (*dashboard.Dashboard, error) {
	if f.address == "" {
		if f.paused {
			return nil, badinput.Errorf("--paused", 0, "only the dashboard could resume the clock; give --http too")
		}
		return nil, nil
	}
	if f.paused {
		config.Pacer.SetPaused(true)
	}
	d, err := dashboard.Serve(f.address, config)
	if err != nil {
		return nil, err
	}
	say(cmd.ErrOrStderr(), "dashboard: %s", d.URL())
	if math.IsInf(config.Pacer.Pace().Speed, 1) && !f.paused {
		say(cmd.ErrOrStderr(), "The dashboard ends with the grid. To have time to watch, give --speed or --paused.")
	}
	return d, nil
}
