package worker_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func system(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// twoMachines makes namespaces at 10.0.0.1 and 10.0.0.2, which share only a cable. It
// returns what to put before a command to run it in each.
func twoMachines(t *testing.T) (prefixes [2][]string) {
	if exec.Command("unshare", "--net", "ip", "link").Run() != nil {
		t.Skip("this test needs iproute2, and the right to make network namespaces")
	}
	var names [2]string
	for i := range names {
		names[i] = "gridstage-test-" + rand.Text()[:8]
		system(t, "ip", "netns", "add", names[i])
		t.Cleanup(func() { system(t, "ip", "netns", "delete", names[i]) })
		prefixes[i] = []string{"ip", "netns", "exec", names[i], "unshare", "--ipc"}
	}
	system(t, "ip", "-n", names[0], "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", names[1])
	for i, name := range names {
		system(t, "ip", "-n", name, "address", "add", fmt.Sprintf("10.0.0.%d/24", i+1), "dev", "eth0")
		system(t, "ip", "-n", name, "link", "set", "eth0", "up")
		system(t, "ip", "-n", name, "link", "set", "lo", "up")
	}
	// The kernel may take a second to see the carrier, and until then MPICH ignores the cable.
	for _, name := range names {
		gridtest.Eventually(t, "the cable is up", func() bool {
			return strings.Contains(system(t, "ip", "-n", name, "link", "show", "eth0"), "state UP")
		})
	}
	return prefixes
}

func TestMPICHRunsOverTwoMachines(t *testing.T) {
	t.Parallel()
	gridtest.Need(t, "MPICH", "mpicc.mpich", "-show")
	machines := twoMachines(t)
	l := newLabOn(t, machines[0], "--listen", "10.0.0.1:7422")
	system(t, "mpicc.mpich", "-o", filepath.Join(l.dir, "allreduce"), "testdata/allreduce.c")
	for i, machine := range machines {
		l.prefix = machine
		l.worker("--slots", "3", "--host", fmt.Sprintf("10.0.0.%d", i+1))
	}
	submit := func(ranks string, args ...string) string {
		return l.run(append([]string{"submit", "--mpi", "--nodes", ranks, "--input", "allreduce", "--"}, args...)...)
	}

	// Between machines MPICH 4.0 sometimes hangs in MPI_Finalize (pmodels/mpich, pull
	// request 6596). So only a program of one rank is followed to its end.
	l.expect(submit("1", "./allreduce"), protocol.Succeeded, 1)
	id := submit("6", "sh", "-c", `exec ./allreduce > "$T/sum$PMI_RANK"`)
	for rank := range 6 {
		gridtest.Eventually(t, fmt.Sprintf("rank %d has the sum", rank), func() bool {
			return strings.Contains(l.read("sum"+strconv.Itoa(rank)), fmt.Sprintf("rank %d of 6 has 21", rank))
		})
	}
	_ = l.command("cancel", id).Run() // it may have ended
	l.await(id)
	sent, _ := strconv.Atoi(system(t, append(machines[1], "cat", "/sys/class/net/eth0/statistics/tx_bytes")...))
	if sent < 400_000 {
		t.Errorf("only %d bytes crossed the cable, which is less than the vector", sent)
	}
	j := l.await(submit("6", "./allreduce", "abort"))
	if j.State != protocol.Failed {
		t.Errorf("after MPI_Abort the job is %+v", j)
	}
}

// rank is a line of shell that goes through a fence as a rank of MPICH's does, and
// prints the value of the next rank.
const rank = `ask() { echo "$1" >&3; read -r answer <&3; }
ask 'cmd=init pmi_version=1'; ask "cmd=put key=k$PMI_RANK value=v$PMI_RANK"; touch "$T/rank$PMI_RANK"
ask cmd=barrier_in || exit 9; ask "cmd=get key=k$(((PMI_RANK + 1) % PMI_SIZE))"; echo "${answer##*=}"`

func TestRanksMeetAcrossARestart(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.worker()
	id := l.run("submit", "--mpi", "--nodes", "2", "--", "sh", "-c",
		`until [ $PMI_RANK = 0 ] || [ -e "$T/go" ]; do sleep 0.1; done; `+rank+"; ask cmd=finalize")
	l.awaitFile("rank0")
	l.must(l.grid.Process.Kill())
	<-l.grid.exited
	l.start("the grid is up", "up", "--dir", "grid", "--processes", "1")
	l.write("go", "")
	if j, got := l.await(id), l.run("logs", "--rank", "1", id); j.State != protocol.Succeeded || got != "v0" {
		t.Errorf("the job is %+v, and printed %q", j, got)
	}
}

func TestNoRankWaitsForOneThatHasGone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.worker()
	for script, want := range map[string]string{
		"[ $PMI_RANK = 1 ] && exit; " + rank: "rank 1 has ended, and the others wait for it",
		rank:                                 "without calling MPI_Finalize",
		"echo cmd=abort exitcode=7 >&3; read -r answer <&3; exit 7": "MPI_Abort with the code 7",
	} {
		j := l.await(l.run("submit", "--mpi", "--nodes", "2", "--", "sh", "-c", script))
		if j.State != protocol.Failed || !strings.Contains(j.Reason, want) {
			t.Errorf("got %+v, want %q", j, want)
		}
	}
}
