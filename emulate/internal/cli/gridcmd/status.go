package gridcmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// statusView makes a command that shows a part of a grid's status.
func statusView(cmd *cobra.Command, part func(*api.Status) any, show func(connect.Connection, *api.Status) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.Args = cobra.NoArgs
	return connect.OnGrid(cmd, func(conn connect.Connection, _ []string) error {
		status, err := api.Inspect.Call(conn.Ctx, conn.Conn, &api.None{})
		switch {
		case err != nil:
			return err
		case *asJSON:
			// Scripts like an empty list better than null.
			status.Workers, status.WaitingFor = append([]api.WorkerStatus{}, status.Workers...), append([]protocol.Address{}, status.WaitingFor...)
			status.Lost, status.Unhosted = append([]string{}, status.Lost...), append([]protocol.Address{}, status.Unhosted...)
			return terminal.PrintJSON(conn.Out, part(status))
		}
		return show(conn, status)
	})
}

// Status returns the status command.
func Status() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show a grid's clock, jobs and workers"}
	return statusView(cmd, func(status *api.Status) any { return status }, printStatus)
}

func since(at api.Stamp) string {
	return terminal.HumanTime(max(time.Since(at.Time()), 0).Round(time.Second))
}

// describePace completes the clock's line, unless the clock goes as a wall clock does.
func describePace(status *api.Status) string {
	switch {
	case status.ClockPaused:
		return ", PAUSED until the dashboard resumes it"
	case status.Speed == 0 || status.Speed == 1:
		return ""
	}
	return fmt.Sprintf(", going %g times as fast as the wall clock", status.Speed)
}

func printStatus(conn connect.Connection, status *api.Status) error {
	terminal.Say(conn.Out, "grid %s (%s), up for %s", status.Grid, status.Scenario, since(status.Started))
	terminal.Say(conn.Out, "  clock    epoch %d, at %s%s", status.Epoch, units.Human(protocol.Seconds(status.Time)), describePace(status))
	for _, actor := range status.WaitingFor {
		terminal.Say(conn.Out, "  WAITING  the clock is waiting for %s", actor)
	}
	for actors := range slices.Chunk(status.Unhosted, 4) {
		terminal.Say(conn.Out, "  NO HOST  %s", strings.Trim(fmt.Sprint(actors), "[]"))
	}
	if status.Paused != "" {
		terminal.Say(conn.Out, "  PAUSED   no command is dispatched, because %s", status.Paused)
	}
	for _, loss := range status.Lost {
		terminal.Say(conn.Out, "  LOST     %s", loss)
	}
	printOutOfService(conn, status)
	for _, note := range api.Mixed(status.Workers) {
		terminal.Say(conn.Out, "  MIXED    %s", note)
	}
	terminal.Say(conn.Out, "  jobs     %d queued, %d running, %d submitted in all", status.Queued, status.Running, status.Submitted)
	if load := status.Background; load != (api.Load{}) {
		terminal.Say(conn.Out, "  load     %d queued, %d running of the scenario's own jobs", load.Queued, load.Running)
	}
	terminal.Say(conn.Out, "  workers  %d", len(status.Workers))
	if len(status.Workers) == 0 {
		return nil
	}
	terminal.Say(conn.Out, "")
	table := terminal.NewColumns(conn.Out, "WORKER", "SITE", "HOST", "BUSY", "HEARTBEAT", "LIFETIME", "NOTE")
	for _, w := range status.Workers {
		lifetime := "-"
		if w.Expires != 0 {
			lifetime = terminal.HumanTime(max(time.Until(w.Expires.Time()), 0).Round(time.Second))
		}
		table.Row(w.ID, w.Site, w.Host, fmt.Sprintf("%d/%d", w.Busy, w.Slots), since(w.Heartbeat)+" ago", lifetime, w.Unavailable)
	}
	return table.Flush()
}

// Sites returns the sites command.
func Sites() *cobra.Command {
	cmd := &cobra.Command{Use: "sites", Short: "List a grid's real and emulated sites"}
	return statusView(cmd, func(status *api.Status) any { return status.Sites }, func(conn connect.Connection, status *api.Status) error {
		table := terminal.NewColumns(conn.Out, "SITE", "KIND", "NODES", "WORKERS", "RUNNING", "QUEUED", "DOWN")
		for _, site := range status.Sites {
			kind, workers := "emulated", "-"
			if site.Real {
				kind, workers = "real", strconv.Itoa(site.Workers)
			}
			table.Row(site.Name, kind, strconv.Itoa(site.Nodes), workers,
				strconv.Itoa(site.Running+site.Background.Running), strconv.Itoa(site.Queued+site.Background.Queued), strconv.Itoa(site.Down))
		}
		if status.ClockPaused {
			terminal.Say(conn.Err, "the clock is paused")
		}
		return table.Flush()
	})
}

// Tail returns the tail command.
func Tail() *cobra.Command {
	var asJSON bool
	cmd := connect.OnGrid(&cobra.Command{
		Use:   "tail",
		Short: "Follow what happens to a grid's jobs and workers",
		Long:  "Follow what happens to a grid's jobs and workers, until interrupted. For the actors' messages, see trace show --grid.",
		Args:  cobra.NoArgs,
	}, func(conn connect.Connection, _ []string) error {
		lines := json.NewEncoder(conn.Out)
		err := conn.Tail(conn.Ctx, func(events *api.Events) (err error) {
			if events.Missed > 0 {
				terminal.Say(conn.Err, "%s came too fast to follow", units.Count(int(events.Missed), "event"))
			}
			for _, e := range events.Events {
				switch at := e.At.Time().Format(time.DateTime); {
				case asJSON:
					err = cmp.Or(err, lines.Encode(e))
				case e.Job != 0:
					terminal.Say(conn.Out, "%s  job %v %s", at, e.Job, e.Text)
				default:
					terminal.Say(conn.Out, "%s  %s", at, e.Text)
				}
			}
			return err
		})
		if errors.Is(err, app.ErrInterrupted) {
			return nil
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	return cmd
}
