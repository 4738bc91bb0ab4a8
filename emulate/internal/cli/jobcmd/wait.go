package jobcmd

import (
	"time"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// silence is how long a person waits before being told why nothing happens.
const silence = 2 * time.Second

// waitFor returns jobs once they have ended. If the first does not start soon, a person
// at a terminal is told why: it may need a worker that the grid does not have.
func waitFor(conn connect.Connection, ids []api.ID) ([]api.Job, error) {
	return waitAloud(conn, ids, func() { sayWhyQueued(conn, ids[0]) })
}

// waitAloud returns jobs once they have ended, and calls say if that keeps a person waiting.
func waitAloud(conn connect.Connection, ids []api.ID, say func()) ([]api.Job, error) {
	if len(ids) > 0 && terminal.Watched() {
		defer time.AfterFunc(silence, say).Stop()
	}
	return conn.Wait(conn.Ctx, ids)
}

func sayWhyQueued(conn connect.Connection, id api.ID) {
	jobs, _ := conn.Get(conn.Ctx, id) // a fault that lasts ends the wait too
	if len(jobs) == 1 && jobs[0].State == api.Queued && jobs[0].Reason != "" {
		terminal.Say(conn.Err, "job %s waits because %s", jobTitle(&jobs[0]), jobs[0].Reason)
	}
}
