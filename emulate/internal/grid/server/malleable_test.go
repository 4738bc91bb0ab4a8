package server_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// untilAsked begins a malleable script. It notes the attempt's size, and holds the
// process until it is asked to suspend or the file end is there.
const untilAsked = `
[ $GRIDSTAGE_RANK = 0 ] && echo $GRIDSTAGE_SIZE >> $T/sizes-$GRIDSTAGE_JOB
while [ -d $T -a ! -e $T/end -a ! -e $GRIDSTAGE_SUSPEND ]; do sleep 0.05; done
`

// submitMalleable submits a script, with more keys of a job.
func (g *testGrid) submitMalleable(text, keys string) api.ID {
	g.Helper()
	g.write("job.sh", text)
	g.write("job.yaml", "- {command: [sh, job.sh], inputs: [job.sh], "+keys+"}")
	id, _ := api.ParseID(g.run("submit", "job.yaml"))
	return id
}

func (g *testGrid) untilSizes(id api.ID, sizes string) {
	g.Helper()
	g.until("the job has had the sizes "+sizes, func() bool {
		got := strings.Join(strings.Fields(g.read("sizes-"+id.String())), " ")
		if j := g.job(id); got != sizes && (j.Ended() || !strings.HasPrefix(sizes, got)) {
			g.Fatalf("the job is %s (%s) after the sizes %s, want %s", j.State, j.Reason, got, sizes)
		}
		return got == sizes
	})
}

func (g *testGrid) submitToKoala(text string) api.ID {
	g.Helper()
	job := script(text)
	job.To = protocol.Koala
	return g.submit(job)[0]
}

func (g *testGrid) replayAll() {
	g.Helper()
	g.run("down")
	g.up.exitCode()
	segments, _ := filepath.Glob(g.path("grid/traces/*.gst"))
	if len(segments) == 0 {
		g.Fatal("there is no trace")
	}
	for _, segment := range segments {
		g.run("replay", segment)
	}
}

// freePort returns one below those that the system hands out, so that it stays free.
func freePort(t *testing.T) int {
	for port := 20000 + os.Getpid()%10000; port < 32000; port++ {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			must(t, l.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func TestMalleableNBodyEndsWithTheSameBits(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", "koala.favour=waiting")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", g.path("nbody"), "./examples/nbody")
	build.Dir = gridtest.Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const flags = "-bodies 101 -steps 100 -every 10"
	must(t, exec.Command(g.path("nbody"), append(strings.Fields(flags), "-out", g.path("alone.txt"))...).Run())

	lab := g.token(token.Worker, "lab")
	g.worker(lab, "--host", "127.0.0.1")
	id := g.submitMalleable(fmt.Sprintf("%s exec $T/nbody %s -port %d", untilAsked, flags, freePort(t)),
		"outputs: [bodies.txt], malleable: {min: 1, max: 3}")
	g.untilSizes(id, "1")
	g.worker(lab, "--host", "127.0.0.1", "--slots", "2")
	g.untilSizes(id, "1 3")
	waiting := g.submitToKoala(held)
	g.untilBegun(waiting, "1\n")
	g.untilSizes(id, "1 3 2")
	g.write("end", "")
	g.expect(id, protocol.Succeeded, 3)

	g.run("fetch", id.String())
	if got := g.read("bodies.txt"); got != g.read("alone.txt") || strings.Count(got, "\n") != 101 {
		t.Errorf("the bodies differ from those of one process:\n%s", got)
	}
	if got, want := g.stdout(id), "step 0: size 1\nstep 10: size 3\nstep 20: size 2\n"; got != want {
		t.Errorf("the job printed\n%swant\n%s", got, want)
	}
	g.write("go", "")
	g.expect(waiting, protocol.Succeeded, 1)
	story := g.run("explain", "--grid", "grid", id.String())
	for _, want := range []string{"It grew from 1 to 3 nodes because nodes were idle", "It shrank from 3 to 2 nodes because job 2 was waiting"} {
		if !strings.Contains(story, want) {
			t.Errorf("explain does not say %q:\n%s", want, story)
		}
	}
	g.replayAll()
}

// counter counts how often it has saved its state.
const counter = untilAsked + `
n=0
[ $GRIDSTAGE_SAVED_SIZE = 0 ] || n=$(cat $GRIDSTAGE_SAVED/0/n)
echo "$GRIDSTAGE_RANK/$GRIDSTAGE_SIZE has $n"
[ -e $T/end ] && exit
echo $((n + 1)) > $GRIDSTAGE_SAVE/n
exit 75
`

func TestMalleableStateSurvivesRestartsAndWorkersThatGo(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lab := g.token(token.Worker, "lab")
	g.worker(lab)
	id := g.submitMalleable(counter, "malleable: {min: 1, max: 2}")
	g.untilSizes(id, "1")
	g.restart()
	g.untilSizes(id, "1 1")
	second := g.worker(lab)
	g.untilSizes(id, "1 1 2")
	second.kill()
	g.untilSizes(id, "1 1 2 1")
	third := g.worker(lab, "--lifetime", "1h")
	g.untilSizes(id, "1 1 2 1 2")
	must(t, third.Process.Signal(syscall.SIGTERM))
	g.untilSizes(id, "1 1 2 1 2 1")
	g.write("end", "")
	g.expect(id, protocol.Succeeded, 6)
	// Only the attempt whose worker was killed has left nothing.
	const want = "0/1 has 0\n0/1 has 1\n0/1 has 2\n0/2 has 3\n1/2 has 3\n0/1 has 4\n"
	if got := g.stdout(id); got != want {
		t.Errorf("the job printed\n%swant\n%s", got, want)
	}
}

func TestMalleableCommandThatDoesNotSuspendLosesItsNodes(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", "koala.favour=waiting", "--set", "koala.shrink_deadline=100ms")
	g.worker(g.token(token.Worker, "lab"), "--slots", "2")
	id := g.submitMalleable("GRIDSTAGE_SUSPEND=never"+counter, "malleable: {min: 1, max: 2}")
	g.untilSizes(id, "2")
	g.untilBegun(g.submitToKoala(held), "1\n")
	g.untilSizes(id, "2 1")
	g.run("cancel", id.String())
	g.expect(id, protocol.Killed, 2)
	g.replayAll()
}

func TestMalleableCommandsThatSuspendUnasked(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	g.worker(g.token(token.Worker, "cluster"))
	const twoSites = "components: [{site: lab}, {site: cluster}], malleable: {max: 2}"

	id := g.submitMalleable(`echo $GRIDSTAGE_RANK > $GRIDSTAGE_SAVE/rank; seq 1000 > $GRIDSTAGE_SAVE/bulk; [ $GRIDSTAGE_SAVED_SIZE = 2 ] || exit 75; cat $GRIDSTAGE_SAVED/*/rank`, twoSites)
	g.expect(id, protocol.Succeeded, 2)
	if got := g.stdout(id); got != "0\n1\n0\n1\n" {
		t.Errorf("each rank should find what both saved, and they printed %q", got)
	}

	id = g.submitMalleable(`exit $((75 * GRIDSTAGE_RANK))`, twoSites)
	if j := g.expect(id, protocol.Failed, 1); !strings.Contains(j.Reason, "others ended") {
		t.Errorf("a job of which half saved its state failed because %s", j.Reason)
	}

	// No attempt needs the walltime, but together they do.
	id = g.submitMalleable(`sleep 0.2; exit 75`, "walltime: 1s, malleable: {min: 1, max: 1}")
	g.until("the job has ended", func() bool { return g.job(id).Ended() })
	if j := g.job(id); j.State != protocol.WalltimeReached {
		t.Errorf("a job that suspends for ever is %s because %s", j.State, j.Reason)
	}

	g.expect(g.submit(script("exit 75"))[0], protocol.Failed, 1)
	for keys, want := range map[string]string{"nodes: 2, malleable: {max: 2}": "leave out nodes", "malleable: {max: 2, drift: 1s}": "its own adaptation points"} {
		g.write("bad.yaml", "- {command: [sh], "+keys+"}")
		if _, stderr, status := g.try("submit", "bad.yaml"); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", keys, status, stderr)
		}
	}
	g.replayAll()
}
