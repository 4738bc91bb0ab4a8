package storefaults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

const megabyte = 1_000_000

// startOnDisk starts a grid whose folder is a small file system of its own.
func startOnDisk(t *testing.T, size int, flags ...string) *grid {
	t.Helper()
	g := newGrid(t, flags...)
	dir := g.Path("grid")
	must(g.T, os.Mkdir(dir, 0o700))
	gridtest.Need(t, "the right to mount a tmpfs", "mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d,mode=700", size), "tmpfs", dir)
	g.Cleanup(func() { must(g.T, exec.Command("umount", "--lazy", dir).Run()) })
	g.restart()
	return g
}

// fillDisk takes all space, and any that is given up later, until free is called.
func (g *grid) fillDisk() (free func()) {
	g.Helper()
	filler, err := os.Create(g.Path("grid", "filler"))
	must(g.T, err)
	block := make([]byte, 64<<10)
	fill := func() (err error) {
		for err == nil {
			_, err = filler.Write(block)
		}
		return err
	}
	if err := fill(); !errors.Is(err, syscall.ENOSPC) {
		g.Fatal(err)
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(5 * time.Millisecond); ; {
			select {
			case <-tick:
				_ = fill()
			case <-stop:
				return
			case <-g.Context().Done():
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
		must(g.T, errors.Join(filler.Close(), os.Remove(filler.Name())))
	}
}

func (g *grid) free() int64 { return disk.Free(g.Path("grid")) }

// tooLarge is the size of a file that does not fit the disk of startCramped.
const tooLarge = 60 * megabyte

// startCramped starts a grid that takes files until two thirds of its disk are used.
func startCramped(t *testing.T) *grid {
	t.Helper()
	return startOnDisk(t, 48*megabyte, "--min-free", "16MB")
}

// overflow lets a job of submitOutput go on, until its output has taken all that it may.
func (g *grid) overflow(name string) {
	g.Helper()
	g.proceed(name)
	g.until("the disk is low", func() bool { return g.free() < 10*megabyte })
}

// mustBeCleared checks that a cramped grid has kept nothing of a file that was too large.
func (g *grid) mustBeCleared() {
	g.Helper()
	if free := g.free(); free < 32*megabyte {
		g.Errorf("only %d bytes are free", free)
	}
}

func TestADiskThatIsFullForTenSecondsLosesNothing(t *testing.T) {
	t.Parallel()
	g := startOnDisk(t, 64*megabyte, "--min-free", "10MB")
	g.worker(2)
	large, small := g.submitOutput("large", 3*megabyte), g.submitOutput("small", 1500)
	g.untilBegun("large")
	g.untilBegun("small")
	queued := g.run("submit", "--", "true")

	free := g.fillDisk()
	g.proceed("large")
	g.proceed("small")
	<-time.After(10 * time.Second)
	free()

	g.mustReturn(small, "small")
	g.expect(queued, succeeded)
	g.expect(large, succeeded)
	g.restart()
	g.mustReturn(large, "large")
}

func TestAGridAnswersWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	g := startOnDisk(t, 64*megabyte, "--min-free", "10MB")
	b := g.newBatch(100, 10)
	b.submit()

	free := g.fillDisk()
	// It must answer, and whether it can be stored yet depends on who gets the reserve.
	g.try("cancel", "batch")
	g.mustSay(g.run("status"), "PAUSED")
	if jobs := g.jobs(); len(jobs) != b.size {
		t.Errorf("%d jobs are listed", len(jobs))
	}
	g.try("prune")
	g.up.Await("no space left on device") // the embedded server's own words
	free()

	g.until("the grid goes on", func() bool { return g.status().Paused == "" })
	g.restart()
	g.expect("100", killed)
}

func TestAnOutputLargerThanTheDiskFailsItsJobAlone(t *testing.T) {
	t.Parallel()
	g := startCramped(t)
	g.worker(2)
	huge, modest := g.submitOutput("huge", tooLarge), g.submitOutput("modest", 5*megabyte)
	g.untilBegun("modest")
	g.overflow("huge")
	g.proceed("modest")
	g.until("the huge job has ended", func() bool {
		if free := g.free(); free < 6*megabyte {
			t.Fatalf("only %d bytes are left for the ledger", free)
		}
		return g.jobs(huge)[0].State != "RUNNING"
	})
	g.mustSay(g.expect(huge, failed).Reason, "could not be returned", "room for only", "disk")
	g.mustReturn(modest, "modest")
	g.run("submit", "--wait", "--", "true") // its chunks are gone without a prune
}

func TestAResultThatWaitsForRoomIsCancelledAndPruned(t *testing.T) {
	t.Parallel()
	g := startCramped(t)
	g.worker(1)
	huge := g.submitOutput("huge", tooLarge)
	g.overflow("huge")
	g.restart() // so that the grid does not know whose chunks those are
	g.run("cancel", huge)
	g.expect(huge, killed)
	g.run("prune", "--older-than", "0")
	g.mustBeCleared()
}

func TestAnInputLargerThanTheDiskIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	g := startCramped(t)
	g.newBatch(1, tooLarge)
	g.fails([]string{"submit", "--input", "input", "--", "true"}, "takes no files", "disk space is low")
	g.mustBeCleared()
}

func TestAGridStartsAndIsPrunedOnAFullDisk(t *testing.T) {
	t.Parallel()
	g := startOnDisk(t, 48*megabyte)
	g.worker(1)
	id := g.submitOutput("out", 20*megabyte)
	g.proceed("out")
	g.expect(id, succeeded)
	g.up.Kill()
	must(t, os.WriteFile(g.Path("grid", "filler"), make([]byte, g.free()), 0o600))

	g.restart()
	g.mustReturn(id, "out")
	if out := g.run("prune", "--older-than", "0"); !strings.HasPrefix(out, "removed 1 job") || g.free() < 12*megabyte {
		t.Errorf("%s, and %d bytes are free", out, g.free())
	}
}
