package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// statusView makes a command that shows a part of a grid's status.
func statusView(cmd *cobra.Command, part func(*api.Status) any, show func(session, *api.Status) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.Args = cobra.NoArgs
	return onGrid(cmd, func(s session, _ []string) error {
		status, err := api.Inspect.Call(s.ctx, s.Conn, &api.None{})
		switch {
		case err != nil:
			return err
		case *asJSON:
			// Scripts like an empty list better than null.
			status.Workers, status.WaitingFor = append([]api.WorkerStatus{}, status.Workers...), append([]protocol.Address{}, status.WaitingFor...)
			return printJSON(s.out, part(status))
		}
		return show(s, status)
	})
}

func (*app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show a grid's clock, jobs and workers"}
	return statusView(cmd, func(status *api.Status) any { return status }, session.printStatus)
}

func since(s api.Stamp) string { return humanTime(max(time.Since(s.Time()), 0).Round(time.Second)) }

func (s session) printStatus(status *api.Status) error {
	say(s.out, "grid %s (%s), up for %s", status.Grid, status.Scenario, since(status.Started))
	say(s.out, "  clock    epoch %d, at %s", status.Epoch, units.Human(protocol.Seconds(status.Time)))
	for _, actor := range status.WaitingFor {
		say(s.out, "  WAITING  the clock is waiting for %s", actor)
	}
	if status.Paused != "" {
		say(s.out, "  PAUSED   no command is dispatched, because %s", status.Paused)
	}
	for _, note := range api.Mixed(status.Workers) {
		say(s.out, "  MIXED    %s", note)
	}
	say(s.out, "  jobs     %d queued, %d running, %d submitted in all", status.Queued, status.Running, status.Submitted)
	say(s.out, "  workers  %d", len(status.Workers))
	if len(status.Workers) == 0 {
		return nil
	}
	say(s.out, "")
	table := newColumns(s.out, "WORKER", "SITE", "HOST", "BUSY", "HEARTBEAT", "LIFETIME", "NOTE")
	for _, w := range status.Workers {
		lifetime := "-"
		if w.Expires != 0 {
			lifetime = humanTime(max(time.Until(w.Expires.Time()), 0).Round(time.Second))
		}
		table.row(w.ID, w.Site, w.Host, fmt.Sprintf("%d/%d", w.Busy, w.Slots), since(w.Heartbeat)+" ago", lifetime, w.Unavailable)
	}
	return table.Flush()
}

func (*app) sitesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sites", Short: "List a grid's real and emulated sites"}
	return statusView(cmd, func(status *api.Status) any { return status.Sites }, func(s session, status *api.Status) error {
		table := newColumns(s.out, "SITE", "KIND", "NODES", "WORKERS", "RUNNING", "QUEUED")
		for _, site := range status.Sites {
			kind, workers := "emulated", "-"
			if site.Real {
				kind, workers = "real", strconv.Itoa(site.Workers)
			}
			table.row(site.Name, kind, strconv.Itoa(site.Nodes), workers, strconv.Itoa(site.Running), strconv.Itoa(site.Queued))
		}
		return table.Flush()
	})
}

func (*app) tailCommand() *cobra.Command {
	var asJSON bool
	cmd := onGrid(&cobra.Command{
		Use:   "tail",
		Short: "Follow what happens to a grid's jobs and workers",
		Long:  "Follow what happens to a grid's jobs and workers, until interrupted. For the actors' messages, see trace show --grid.",
		Args:  cobra.NoArgs,
	}, func(s session, _ []string) error {
		lines := json.NewEncoder(s.out)
		err := s.Tail(s.ctx, func(events *api.Events) (err error) {
			if events.Missed > 0 {
				say(s.err, "%s came too fast to follow", units.Count(int(events.Missed), "event"))
			}
			for _, e := range events.Events {
				switch at := e.At.Time().Format(time.DateTime); {
				case asJSON:
					err = cmp.Or(err, lines.Encode(e))
				case e.Job != 0:
					say(s.out, "%s  job %v %s", at, e.Job, e.Text)
				default:
					say(s.out, "%s  %s", at, e.Text)
				}
			}
			return err
		})
		if errors.Is(err, errInterrupted) {
			return nil
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	return cmd
}
