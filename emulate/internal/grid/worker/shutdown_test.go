package worker_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// hold submits a job that runs prelude and then waits for the file go. It returns
// the job's id and its process group, once it runs.
func (l *lab) hold(prelude string) (id string, group int) {
	l.Helper()
	id = l.run("submit", "--", "sh", "-c", prelude+`
		echo $$ > $T/pid-$GRIDSTAGE_JOB
		while [ -d $T -a ! -e $T/go ]; do sleep 0.05; done`)
	gridtest.Eventually(l, "job "+id+" has begun", func() bool { return strings.HasSuffix(l.read("pid-"+id), "\n") })
	group, err := strconv.Atoi(strings.TrimSpace(l.read("pid-" + id)))
	l.must(err)
	return id, group
}

func TestSIGTERMToTheWholeTreeQueuesJobsAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ trap, order string }{
		{"", "worker watchdog job"},
		{"", "worker job watchdog"},
		{"", "watchdog worker job"},
		{"", "watchdog job worker"},
		{"", "job worker watchdog"},
		{"", "job watchdog worker"},
		{"", "job worker"},
		{"trap 'exit 143' TERM", "job worker watchdog"},
		{"trap 'exit 1' TERM", "worker job watchdog"},
		{"trap 'exit 0' TERM", "worker job watchdog"},
		{"trap '' TERM", "worker watchdog job"},
	} {
		t.Run(c.order+" "+c.trap, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			w := l.worker()
			id, group := l.hold(c.trap)
			watchdog := watchdogOf(t, w.Process.Pid)
			for target := range strings.FieldsSeq(c.order) {
				switch target {
				case "worker":
					signalAll(syscall.SIGTERM, []int{w.Process.Pid})
					l.awaitLine(w, "draining")
				case "watchdog":
					signalAll(syscall.SIGTERM, []int{watchdog})
				case "job":
					signalAll(syscall.SIGTERM, []int{-group})
					gridtest.Eventually(t, "the job's process is gone", func() bool { return syscall.Kill(group, 0) != nil })
				}
			}
			l.expect(id, api.Queued, 1)
			<-w.exited

			l.write("go", "")
			l.worker()
			l.run("jobs", "--wait", id)
			l.expect(id, protocol.Succeeded, 2)
		})
	}
}

func TestSIGTERMToAJobAloneFailsIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.worker()
	id, group := l.hold("")
	signalAll(syscall.SIGTERM, []int{-group})
	l.expect(id, protocol.Failed, 1)
}

func TestADrainKeepsTheResultsOfItsJobs(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	w := l.worker("--slots", "4")
	good, _ := l.hold("")
	bad, _ := l.hold("trap 'exit 3' EXIT")
	cancelled, _ := l.hold("echo so far")
	killed, group := l.hold("")
	signalAll(syscall.SIGTERM, []int{w.Process.Pid})
	l.awaitLine(w, "draining")

	signalAll(syscall.SIGTERM, []int{-group})
	l.expect(killed, api.Queued, 1)
	l.run("cancel", cancelled)
	if got := l.run("logs", cancelled); got != "so far" {
		t.Errorf("the cancelled job printed %q", got)
	}
	l.write("go", "")
	l.expect(good, protocol.Succeeded, 1)
	l.expect(bad, protocol.Failed, 1)
	<-w.exited
}

// Docker signals only a container's first process, and later kills all at once.
func TestJobsThatOutlastTheDrainTimeoutAreQueuedAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	w := l.worker("--drain-timeout", "0.1s")
	id, group := l.hold("")
	signalAll(syscall.SIGTERM, []int{w.Process.Pid})
	<-w.exited
	l.expect(id, api.Queued, 1)
	if !w.ProcessState.Success() || syscall.Kill(group, 0) == nil {
		t.Errorf("the worker ended with %v, or left its job running", w.ProcessState)
	}
}

func TestTheWatchdogOfAKilledWorkerEndsItsJobs(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	w := l.worker()
	id, _ := l.hold("")
	signalAll(syscall.SIGKILL, []int{w.Process.Pid})
	l.expect(id, api.Queued, 1)
}

func watchdogOf(t *testing.T, parent int) int {
	t.Helper()
	for _, child := range gridtest.Children(t, parent) {
		if strings.Contains(child.Command, worker.WatchdogCommand) {
			return child.ID
		}
	}
	t.Fatal("the worker has no watchdog")
	return 0
}
