package worker_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// dial connects with a new token of a worker.
func (l *lab) dial(site string) *api.Conn {
	l.Helper()
	t, err := token.Parse(l.run("token", "--site", site))
	l.must(err)
	conn, err := api.Dial(l.Context(), t, 0)
	l.must(err)
	l.Cleanup(conn.Close)
	return conn
}

func TestAFenceIsOnlyForTheWorkersOfItsJob(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.worker()
	id := l.run("submit", "--mpi", "--nodes", "2", "--", "sh", "-c", `touch "$T/began"; sleep 1000`)
	l.awaitFile("began")
	conn := l.dial("other")
	for _, rank := range []int{-1, 0, 2} {
		_, err := api.Fence.Call(t.Context(), conn, &api.Arrival{Part: api.PartID{Job: 1, Attempt: 1, Rank: rank}})
		if err == nil || !strings.Contains(err.Error(), "does not run on a worker with this token") {
			t.Errorf("rank %d gives %v", rank, err)
		}
	}
	l.run("cancel", id)
	l.await(id)
}

func TestDemandIsWhatCouldStartAtTheSite(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	conn := l.dial("cluster")
	for _, flags := range []string{"--nodes 2 --cores 3 --walltime 1m", "--to cluster", "--to lab", "--after 1"} {
		l.run(strings.Fields("submit " + flags + " -- true")...)
	}
	for lifetime, want := range map[protocol.Duration]api.Demand{0: {Waiting: 7}, protocol.Hour: {Waiting: 6, TooLong: 1}, protocol.Minute: {TooLong: 7}} {
		got, err := api.AskDemand.Call(t.Context(), conn, &api.DemandQuery{Lifetime: lifetime})
		l.must(err)
		if *got != want {
			t.Errorf("for a lifetime of %v got %+v, want %+v", lifetime, *got, want)
		}
	}
}
