package server_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so they need not take turns at the processors.
	_ = flag.Set("test.parallel", "6")
	r := builtin.Registry()
	actors.Provide[policy.NewMeta](r, "fragile", func(policy.Options) policy.Meta { return fragile{} })
	gridtest.Main(m, r)
}

func TestCommands(t *testing.T) {
	t.Parallel()
	gridtest.Scripts(t, "testdata")
}

// fragile is a policy that crashes on a job of two nodes.
type fragile struct{}

func (fragile) Choose(v *policy.MetaView) policy.MetaPlan {
	if v.Job.Nodes == 2 {
		panic("two is too many")
	}
	return policy.MetaPlan{Why: "it was first"}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A process is a gridstage command that runs until the test ends.
type process struct {
	*exec.Cmd
	logFile string
	exited  chan struct{}
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.exited
}

func (p *process) killChildren(t *testing.T) {
	select {
	case <-p.exited: // its id may be another's by now
	default:
		for _, child := range gridtest.Children(t, p.Process.Pid) {
			_ = syscall.Kill(child.ID, syscall.SIGKILL)
		}
	}
}

func (p *process) exitCode() int {
	<-p.exited
	return p.ProcessState.ExitCode()
}

func (p *process) log() string {
	data, _ := os.ReadFile(p.logFile)
	return string(data)
}

// A testGrid is `gridstage up` in a process of its own, and a folder to work in.
type testGrid struct {
	*testing.T
	*client.Client
	dir   string
	flags []string
	up    *process
}

func newGrid(t *testing.T, flags ...string) *testGrid {
	t.Helper()
	g := &testGrid{T: t, dir: gridtest.TempDir(t), flags: flags}
	g.write("s.yaml", "platform: {sites: [{name: emulated, nodes: 4}]}")
	g.restart()
	var err error
	g.Client, err = client.Dial(t.Context(), g.path("grid"))
	must(t, err)
	t.Cleanup(g.Close)
	return g
}

func (g *testGrid) path(name string) string { return filepath.Join(g.dir, name) }

func (g *testGrid) write(name, text string) {
	g.Helper()
	must(g.T, os.WriteFile(g.path(name), []byte(text), 0o666))
}

func (g *testGrid) read(name string) string {
	data, _ := os.ReadFile(g.path(name))
	return string(data)
}

func (g *testGrid) start(args ...string) *process {
	g.Helper()
	log, err := os.CreateTemp(g.dir, args[0]+"-*.log")
	must(g.T, err)
	p := &process{Cmd: exec.Command("gridstage", args...), logFile: log.Name(), exited: make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr, p.Env = g.dir, log, log, append(os.Environ(), "GRIDSTAGE_GRID=grid")
	must(g.T, errors.Join(p.Start(), log.Close()))
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	g.Cleanup(func() {
		if p.kill(); g.Failed() {
			g.Logf("gridstage %s:\n%s", args[0], p.log())
		}
	})
	return p
}

// restart starts the grid, after killing it if it runs.
func (g *testGrid) restart() {
	g.Helper()
	if g.up != nil {
		g.up.kill()
	}
	g.up = g.start(append([]string{"up", "s.yaml", "--dir", "grid", "--processes", "1"}, g.flags...)...)
	g.until("the grid is up", func() bool {
		select {
		case <-g.up.exited:
			g.Fatalf("up has exited")
		default:
		}
		return strings.Contains(g.up.log(), "the grid is up")
	})
}

func (g *testGrid) until(what string, holds func() bool) {
	g.Helper()
	gridtest.Eventually(g.T, what, holds)
}

// try runs a command, and returns its standard output and error, and its status.
func (g *testGrid) try(args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	cmd := gridtest.Command(g.T, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = g.dir, &out, &errs, append(os.Environ(), "GRIDSTAGE_GRID=grid")
	_ = cmd.Run()
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func (g *testGrid) run(args ...string) string {
	g.Helper()
	stdout, stderr, status := g.try(args...)
	if status != 0 {
		g.Fatalf("gridstage %s: status %d\n%s", args[0], status, stderr)
	}
	return strings.TrimSpace(stdout)
}

func (g *testGrid) token(role token.Role, site string) token.Token {
	g.Helper()
	text, err := api.Issue.Call(g.Context(), g.Conn, &api.Grant{Role: role, Site: site})
	must(g.T, err)
	t, err := token.Parse(*text)
	must(g.T, err)
	return t
}

// worker starts one with a single slot, and waits until it has joined. Its jobs
// find the test's folder in $T.
func (g *testGrid) worker(t token.Token, flags ...string) *process {
	g.Helper()
	p := g.start(append([]string{"worker", "--join", t.Text(), "--slots", "1", "--work-dir", "work", "--min-free", "0", "--env", "T=" + g.dir}, flags...)...)
	// A watchdog that finds no grid would outlive the test.
	g.Cleanup(func() { p.killChildren(g.T) })
	g.until("the worker has joined", func() bool { return strings.Contains(p.log(), "joined site") })
	return p
}

// held is a script that notes its start, and ends when the file go is there. It
// also ends when the test's folder has gone.
const held = `echo $GRIDSTAGE_ATTEMPT >> $T/began-$GRIDSTAGE_JOB; while [ -d $T -a ! -e $T/go ]; do sleep 0.05; done; echo attempt $GRIDSTAGE_ATTEMPT`

func script(text string) client.Job {
	return client.Job{Job: protocol.Job{Nodes: 1, Work: protocol.Work{Command: &protocol.Command{Args: []string{"sh", "-c", text}}}}}
}

func (g *testGrid) submit(jobs ...client.Job) []api.ID {
	g.Helper()
	accepted, err := g.Submit(g.Context(), client.Submission{Dir: g.dir, Jobs: jobs})
	must(g.T, err)
	return accepted.Jobs
}

func (g *testGrid) job(id api.ID) *api.Job {
	g.Helper()
	jobs, err := g.Get(g.Context(), id)
	must(g.T, err)
	return &jobs[0]
}

func (g *testGrid) untilBegun(id api.ID, attempts string) {
	g.Helper()
	g.until("job "+id.String()+" has begun", func() bool { return g.read("began-"+id.String()) == attempts })
}

func (g *testGrid) untilWaiting(id api.ID, why string) {
	g.Helper()
	g.until("a job waits because "+why, func() bool {
		j := g.job(id)
		return j.State == api.Queued && strings.Contains(j.Reason, why)
	})
}

// expect waits for a job, and checks how it ended.
func (g *testGrid) expect(id api.ID, state protocol.State, attempts int) *api.Job {
	g.Helper()
	g.until("job "+id.String()+" has ended", func() bool { return g.job(id).Ended() })
	j := g.job(id)
	if j.State != state || j.Attempt != attempts {
		g.Fatalf("job %v is %s after %d attempts (%s), want %s after %d", id, j.State, j.Attempt, j.Reason, state, attempts)
	}
	return j
}

func (g *testGrid) stdout(id api.ID) string {
	g.Helper()
	var out bytes.Buffer
	must(g.T, g.Logs(g.Context(), id, client.LogOptions{}, &out, io.Discard))
	return out.String()
}

func (g *testGrid) status() *api.Status {
	g.Helper()
	status, err := api.Inspect.Call(g.Context(), g.Conn, &api.None{})
	must(g.T, err)
	return status
}

func (g *testGrid) rows() (rows []struct{ ID, State, Site string }) {
	g.Helper()
	must(g.T, json.Unmarshal([]byte(g.run("jobs", "--json")), &rows))
	return rows
}

// A cable is a TCP relay to the grid, which a test can cut.
type cable struct {
	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

// throughCable returns a token that leads to the grid through a new cable.
func (g *testGrid) throughCable(t token.Token) (token.Token, *cable) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(g.T, err)
	c, target := new(cable), strings.TrimPrefix(t.Endpoint.URL, "tls://")
	g.Cleanup(func() {
		_ = listener.Close()
		c.set(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.connect(near, target)
		}
	}()
	t.Endpoint.URL = "tls://" + listener.Addr().String()
	return t, c
}

func (c *cable) connect(near net.Conn, target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut {
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		_ = near.Close()
		return
	}
	c.conns = append(c.conns, near, far)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go relay(near, far)
	go relay(far, near)
}

func (c *cable) set(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut = cut; cut {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
	}
}
