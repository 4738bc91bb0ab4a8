package option

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/ui/dashboard"
)

// HTTP holds the flags of a command that can serve the dashboard.
type HTTP struct {
	Address string
	// advertise is the address to print, if it is another.
	advertise    string
	paused, stay bool
}

// Register adds the flags to a command.
func (f *HTTP) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Address, "http", "", "serve the dashboard at this `address`: a port on loopback, or HOST:PORT")
	cmd.Flags().BoolVar(&f.paused, "paused", false, "wait after the first instant until the dashboard resumes or steps")
	cmd.Flags().StringVar(&f.advertise, "http-advertise", "", "the `HOST:PORT` to put in the dashboard's link, if it is not that of --http")
	if cmd.Name() != "up" { // a standing grid has no end to stay after
		cmd.Flags().BoolVar(&f.stay, "stay", false, "keep the dashboard up after the end, until interrupted (default: at a terminal)")
	}
}

// serve starts the dashboard and prints its link. It returns nil without --http.
func (f *HTTP) serve(cmd *cobra.Command, pacer *clock.Pacer, config dashboard.Config) (*dashboard.Dashboard, error) {
	if f.Address == "" {
		if f.paused {
			return nil, badinput.Errorf("--paused", 0, "only the dashboard could resume the clock; give --http too")
		}
		if f.stay || f.advertise != "" {
			return nil, badinput.Errorf("--http", 0, "--stay and --http-advertise are for the dashboard; give its address")
		}
		return nil, nil
	}
	if err := CheckHostPort("--http-advertise", f.advertise); err != nil {
		return nil, err
	}
	if flag := cmd.Flags().Lookup("stay"); flag != nil && !flag.Changed {
		// A script must get its command back.
		f.stay = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	}
	if f.paused {
		pacer.SetPaused(true)
	}
	config.Pacer, config.Advertise = pacer, f.advertise
	config.Pace = func() dashboard.Pace { return dashboard.Pace(pacer.Pace()) }
	d, err := dashboard.Serve(f.Address, config)
	if err != nil {
		return nil, err
	}
	terminal.Say(cmd.ErrOrStderr(), "dashboard: %s", d.URL())
	if math.IsInf(pacer.Pace().Speed, 1) && !f.paused && !f.stay {
		terminal.Say(cmd.ErrOrStderr(), "The dashboard ends with the grid. To have time to watch, give --speed or --paused.")
	}
	return d, nil
}

// watch serves the dashboard, if --http asks for it, as one more of the observers.
func (f *HTTP) watch(cmd *cobra.Command, observers *[]engine.Observer, pacer *clock.Pacer, config dashboard.Config) (stop func(), err error) {
	d, err := f.serve(cmd, pacer, config)
	if d == nil {
		return func() {}, err
	}
	*observers = append(*observers, d)
	return func() {
		defer d.Close()
		if f.stay && d.End() && cmd.Context().Err() == nil {
			terminal.Say(cmd.ErrOrStderr(), "the run is over, and the dashboard stays up until you interrupt it")
			<-cmd.Context().Done()
		}
	}, nil
}

// WatchReplay serves the dashboard of the replay of the trace at path.
func (f *HTTP) WatchReplay(cmd *cobra.Command, s *scenario.Scenario, path string, pacer *clock.Pacer, observers *[]engine.Observer) (stop func(), err error) {
	return f.watch(cmd, observers, pacer, dashboard.Config{Scenario: s, Traces: func() []string { return []string{path} }})
}

// WatchRun serves the dashboard of a run with these options, whose Out may be set later.
func (f *HTTP) WatchRun(cmd *cobra.Command, s *scenario.Scenario, o *engine.Options) (stop func(), err error) {
	config := dashboard.Config{Scenario: s}
	if o.Trace {
		config.Traces = func() []string { return []string{filepath.Join(o.Out, results.TraceFile)} }
	}
	return f.watch(cmd, &o.Observers, o.Pacer, config)
}

// WatchGrid serves the dashboard of a standing grid. It returns nil without --http.
func (f *HTTP) WatchGrid(cmd *cobra.Command, c *server.Config, view server.View) (server.Watcher, error) {
	d, err := f.serve(cmd, c.Pacer, dashboard.Config{
		Scenario: c.Scenario, Token: view.Secret, Traces: view.Traces,
		Inject: func(ctx context.Context, event string) (string, error) {
			injected, err := view.Inject(ctx, event)
			if err != nil {
				return "", err
			}
			said := []string{injected.Summary}
			for _, id := range injected.Jobs {
				said = append(said, "its id is "+id.String())
			}
			return strings.Join(append(said, injected.Notes...), "; "), nil
		},
		Workers: func() (workers []dashboard.Worker) {
			for _, w := range view.Status().Workers {
				workers = append(workers, dashboard.Worker{
					Name: w.Host + " " + w.ID, Site: w.Site, Unavailable: w.Unavailable,
					Slots: w.Slots, Busy: w.Busy, Heartbeat: w.Heartbeat.Time(),
				})
			}
			return workers
		},
		Health: func() error {
			switch status := view.Status(); {
			case status.Paused != "":
				return errors.New(status.Paused)
			case status.WaitingFor != nil:
				return fmt.Errorf("the clock is waiting for %s", status.WaitingFor[0])
			}
			return nil
		},
	})
	if d == nil {
		return nil, err
	}
	return d, nil
}
