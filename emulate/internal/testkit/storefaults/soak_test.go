package storefaults

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"
)

// justOverAChunk makes each file two chunks, and on a cluster three pieces.
const justOverAChunk = 1<<20 + 4096

// keepSteppingDown changes the leaders of a grid's streams until stop is called.
func (c *cluster) keepSteppingDown(g *grid, every time.Duration) (stop func()) {
	id := g.status().Grid
	ctx, cancel := context.WithCancel(g.Context())
	var stepping sync.WaitGroup
	stepping.Go(func() {
		for ctx.Err() == nil {
			c.stepDown(id)
			select {
			case <-time.After(every):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		stepping.Wait()
	}
}

func TestChangesOfLeaderCorruptNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for elections")
	}
	t.Parallel()
	c := startCluster(t, 3)
	g := newGrid(t, "--bus", c.url)
	g.restart()
	b := g.newBatch(16, 8*megabyte)
	b.submit()
	id := g.status().Grid
	stop := c.keepSteppingDown(g, 400*time.Millisecond)
	g.worker(4)
	g.until("most jobs have run", func() bool { return b.runs() >= 14 })
	stop()
	c.killLeader(t, "OBJ_gridstage_"+id)
	g.untilIdle()
	g.restart()
	b.mustReturnAll()
}

// soak runs a batch, and causes the faults one by one, evenly spread over its jobs.
func soak(g *grid, jobs int, faults ...func()) {
	b := g.newBatch(jobs, justOverAChunk)
	b.submit()
	g.worker(3)
	doomed := g.worker(2)
	killWorker := func() {
		doomed.Kill()
		doomed = g.worker(2)
	}
	fillDisk := func() {
		pauses := func() int { return strings.Count(g.up.Log(), "dispatch is paused") }
		g.until("dispatch goes on", func() bool { return pauses() == strings.Count(g.up.Log(), "dispatch goes on") })
		before, free := pauses(), g.fillDisk()
		g.until("the grid has noticed the full disk", func() bool { return pauses() > before })
		<-time.After(2 * time.Second) // as long as the fault lasts
		free()
	}
	faults = append([]func(){killWorker, g.restart, fillDisk}, append(faults, fillDisk, g.restart, killWorker)...)
	for i, fault := range faults {
		g.until("more jobs have run", func() bool { return b.runs() >= (i+1)*jobs/(len(faults)+2) })
		if g.status().Queued == 0 {
			g.Logf("fault %d finds no job queued", i)
		}
		fault()
	}
	g.untilIdle()
	g.restart()
	b.mustReturnAll()
	if listed, lost := len(g.jobs()), g.status().Lost; listed != jobs || len(lost) > 0 {
		g.Errorf("%d jobs are listed, want %d; lost: %q", listed, jobs, lost)
	}
	// Only a job of a worker that was killed may run twice.
	if b.runs() > jobs+4 {
		g.Errorf("%d commands have run for %d jobs", b.runs(), jobs)
	}
}

// The workers die with their watchdogs, so their jobs wait out the grace.
var soakFlags = []string{"--min-free", "10MB", "--grace", "15s"}

func TestSoakOnACluster(t *testing.T) {
	if testing.Short() {
		t.Skip("it stores 500 files of over a megabyte, three times")
	}
	t.Parallel()
	c := startCluster(t, 3)
	g := startOnDisk(t, 32*megabyte, append([]string{"--bus", c.url}, soakFlags...)...)
	id := g.status().Grid
	defer c.keepSteppingDown(g, 4*time.Second)()
	var dead *natsServer
	soak(g, 500, func() { dead = c.killLeader(t, "OBJ_gridstage_"+id) }, func() { dead.start() })
}

// Here the disk that fills is the one that holds the ledger and the files.
func TestSoakOnTheEmbeddedStore(t *testing.T) {
	if testing.Short() {
		t.Skip("it stores 100 files of over a megabyte")
	}
	t.Parallel()
	g := startOnDisk(t, 160*megabyte, soakFlags...)
	soak(g, 100)
}
