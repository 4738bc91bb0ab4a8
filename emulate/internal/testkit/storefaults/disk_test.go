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
)

const megabyte = 1_000_000

// mountDisk puts the grid's folder on a small file system of its own.
func (g *grid) mountDisk(size int) {
	g.Helper()
	dir := g.Path("grid")
	must(g.T, os.Mkdir(dir, 0o700))
	out, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d,mode=700", size), "tmpfs", dir).CombinedOutput()
	if err != nil && os.Getenv("CI") == "" {
		g.Skipf("this test needs the right to mount a tmpfs: %v: %s", err, out)
	} else if err != nil {
		g.Fatalf("CI must be able to mount a tmpfs: %v: %s", err, out)
	}
	g.Cleanup(func() { must(g.T, exec.Command("umount", "--lazy", dir).Run()) })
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

func TestADiskThatIsFullForTenSecondsLosesNothing(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--min-free", "10MB")
	g.mountDisk(64 * megabyte)
	g.restart()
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
	g := newGrid(t, "--min-free", "10MB")
	g.mountDisk(64 * megabyte)
	g.restart()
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
	g := newGrid(t, "--min-free", "16MB")
	g.mountDisk(48 * megabyte)
	g.restart()
	g.worker(2)
	huge, modest := g.submitOutput("huge", 60*megabyte), g.submitOutput("modest", 5*megabyte)
	g.untilBegun("modest")
	g.proceed("huge")
	g.until("the disk is low", func() bool { return g.free() < 10*megabyte })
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
	g := newGrid(t, "--min-free", "16MB")
	g.mountDisk(48 * megabyte)
	g.restart()
	g.worker(1)
	huge := g.submitOutput("huge", 60*megabyte)
	g.proceed("huge")
	g.until("the disk is low", func() bool { return g.free() < 10*megabyte })
	g.restart() // so that the grid does not know whose chunks those are
	g.run("cancel", huge)
	g.expect(huge, killed)
	g.run("prune", "--older-than", "0")
	if free := g.free(); free < 32*megabyte {
		t.Errorf("prune has left only %d bytes free", free)
	}
}

func TestAnInputLargerThanTheDiskIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--min-free", "16MB")
	g.mountDisk(48 * megabyte)
	g.restart()
	g.newBatch(1, 60*megabyte)
	g.fails([]string{"submit", "--input", "input", "--", "true"}, "takes no files", "disk space is low")
	if free := g.free(); free < 32*megabyte {
		t.Errorf("only %d bytes are free", free)
	}
}

func TestAGridStartsAndIsPrunedOnAFullDisk(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.mountDisk(48 * megabyte)
	g.restart()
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
