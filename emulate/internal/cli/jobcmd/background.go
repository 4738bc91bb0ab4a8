package jobcmd

import (
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// withBackground adds the scenario's own jobs to a list if all is set. Otherwise it
// only tells a person of them, since scripts count the rows.
func withBackground(conn connect.Connection, rows []jobRow, all, asJSON bool) ([]jobRow, error) {
	if asJSON && !all {
		return rows, nil
	}
	status, err := api.Inspect.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil || status.Background == (api.Load{}) {
		return rows, err
	}
	if !all {
		terminal.Say(conn.Err, "the scenario's own workloads have %s running and %d queued; --all lists them",
			units.Count(status.Background.Running, "job"), status.Background.Queued)
		return rows, nil
	}
	list, err := api.ListBackground.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil {
		return nil, err
	}
	for _, j := range list.Jobs {
		rows = append(rows, jobRow{
			ID: string(j.ID), State: j.State, Site: j.Site, Reason: j.Reason, Nodes: j.Nodes,
			Attempts: j.Attempt, Submitted: j.Submitted, Started: j.Started, Background: true,
		})
	}
	if list.More > 0 {
		terminal.Say(conn.Err, "left out the newest %s of the scenario's own", units.Count(list.More, "job"))
	}
	return rows, nil
}
