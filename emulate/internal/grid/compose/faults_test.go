package compose_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

const batchSize = 200

// A faultyGrid is testdata/cluster.yaml, with a batch under way.
type faultyGrid struct {
	*project
	dir, token string
}

type job struct {
	Name, State string
	Hosts       []string
	Attempts    int
}

func testFaults(t *testing.T, e *engine) {
	g := newFaultyGrid(t, e)
	g.run("up", "--detach", "--scale", "worker=3")
	g.token = g.user()
	clock, workers, network := g.container("clock"), g.containers("worker"), g.name+"_gate"

	// The jobs of each stage wait for a file, so that every fault meets running jobs
	// however slow this machine is. Each leaves a mark where it has run.
	mark := filepath.Join("/tmp", uniqueName())
	var list strings.Builder
	for i := range batchSize {
		fmt.Fprintln(&list, i)
	}
	g.ask("submit", "--each", gridtest.Write(t, "list", list.String()), "--name", "all", "--output", "{}.txt", "--", "sh", "-c",
		`: >>"$1"; until [ -e /tmp/stage$(($0 / 40)) ]; do sleep 0.2; done; echo $(($0 * $0)) >$0.txt`, "{}", mark)
	release := func(stage int, workers ...string) {
		for _, w := range workers {
			docker(t, "exec", w, "sh", "-c", ": >/tmp/stage"+strconv.Itoa(stage))
		}
	}

	release(0, workers...)
	g.awaitBusy(40, workers)
	docker(t, "kill", workers[0])
	killed := workers[0]
	workers = workers[1:]

	// The worker that is cut off finishes its jobs alone, and has to keep their results.
	docker(t, "network", "disconnect", network, workers[0])
	release(1, workers...)
	g.awaitBusy(72, workers[1:])
	docker(t, "network", "connect", network, workers[0])

	// The other stays away for longer than the grace, so its results come too late.
	docker(t, "network", "disconnect", network, workers[1])
	release(2, workers...)
	gridtest.Eventually(t, "the grid gives the worker up", func() bool {
		return !slices.ContainsFunc(g.jobs(), func(j job) bool { return j.State == "RUNNING" && slices.Contains(j.Hosts, workers[1]) })
	})
	docker(t, "network", "connect", network, workers[1])

	g.awaitBusy(100, nil)
	docker(t, "kill", clock)
	release(3, workers...)
	docker(t, "start", clock)
	g.awaitHealth(clock)
	g.token = g.user()

	g.awaitBusy(130, nil)
	docker(t, "kill", g.ledgerLeader())
	release(4, workers...)
	g.ask("jobs", "--wait", "all")

	g.checkResults(killed)
	docker(t, "exec", workers[0], "cat", mark)
	g.run("kill", "worker")
	g.checkTraces(clock)
	if err := os.Remove(mark); err == nil {
		t.Error("a replay ran a job's command")
	}
}

func newFaultyGrid(t *testing.T, e *engine) *faultyGrid {
	password := uniqueName()
	file := gridtest.Write(t, "compose.yaml", read(t, "testdata/cluster.yaml"))
	nats := filepath.Join(filepath.Dir(file), "nats")
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"nats1", "nats2", "nats3"}, NotAfter: time.Now().Add(24 * time.Hour)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	write(t, nats, map[string]string{
		"cert.pem": encode("CERTIFICATE", cert),
		"key.pem":  encode("PRIVATE KEY", key),
		"urls":     "tls://grid:" + password + "@nats1,tls://grid:" + password + "@nats2,tls://grid:" + password + "@nats3",
		"server.conf": `
			jetstream {store_dir: /state}
			authorization {user: grid, password: "` + password + `", timeout: 60}
			tls {cert_file: /nats/cert.pem, key_file: /nats/key.pem, timeout: 60}
			cluster {name: test, port: 6222, no_advertise: true, routes: [nats://nats1:6222, nats://nats2:6222, nats://nats3:6222]}`,
	})
	docker(t, "run", "--rm", "--network", "none", "--volume", nats+":/nats", "--env", "CGO_ENABLED=0", e.image+"-build",
		"go", "-C", "/src", "build", "-trimpath", "-ldflags=-s", "-o", "/nats/nats-server", "github.com/nats-io/nats-server/v2")
	return &faultyGrid{project: e.project(t, file), dir: t.TempDir()}
}

func (g *faultyGrid) ask(args ...string) string {
	g.Helper()
	return g.project.ask(g.token, g.dir, args...)
}

func (g *faultyGrid) jobs() (jobs []job) {
	if err := json.Unmarshal([]byte(g.ask("jobs", "--json")), &jobs); err != nil {
		g.Fatal(err)
	}
	return jobs
}

// awaitBusy waits until some jobs have succeeded, and each of the workers runs one.
func (g *faultyGrid) awaitBusy(succeeded int, workers []string) {
	g.Helper()
	gridtest.Eventually(g, fmt.Sprintf("%d jobs have succeeded", succeeded), func() bool {
		left, idle := succeeded, slices.Clone(workers)
		for _, j := range g.jobs() {
			switch j.State {
			case "COMPLETED_SUCCESSFULLY":
				left--
			case "RUNNING":
				// A container's host name is its id.
				idle = slices.DeleteFunc(idle, func(w string) bool { return slices.Contains(j.Hosts, w) })
			}
		}
		return left <= 0 && len(idle) == 0
	})
}

// ledgerLeader returns the server whose loss hurts most: the last to log that it leads the ledger.
func (g *faultyGrid) ledgerLeader() (leader string) {
	latest := ""
	for _, service := range []string{"nats1", "nats2", "nats3"} {
		server := g.container(service)
		log, err := exec.Command("docker", "logs", "--timestamps", server).CombinedOutput()
		if err != nil {
			g.Fatalf("%v\n%s", err, log)
		}
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "new stream leader for '$G > gridstage_") && line > latest {
				latest, leader = line, server
			}
		}
	}
	if leader == "" {
		g.Fatal("no server leads the ledger")
	}
	return leader
}

func (g *faultyGrid) checkResults(killed string) {
	jobs, again := g.jobs(), 0
	if len(jobs) != batchSize {
		g.Fatalf("the grid has %d jobs", len(jobs))
	}
	g.ask("fetch", "all")
	for i, j := range jobs {
		got, err := os.ReadFile(filepath.Join(g.dir, j.Name+".txt"))
		if j.Name != strconv.Itoa(i) || j.State != "COMPLETED_SUCCESSFULLY" || string(got) != fmt.Sprintln(i*i) {
			g.Errorf("job %d is %+v, with the output %q, %v", i, j, got, err)
		}
		if i >= 40 && slices.Contains(j.Hosts, killed) {
			g.Errorf("job %d has a result from the worker that was killed before it could end", i)
		}
		if j.Attempts > 1 {
			again++
		}
	}
	if g.Logf("%d jobs were started more than once", again); again == 0 {
		g.Error("the killed worker's jobs did not run again")
	}
}

// checkTraces replays each epoch on this machine, and counts the results in all.
func (g *faultyGrid) checkTraces(clock string) {
	docker(g.T, "stop", "--time", "120", clock)
	docker(g.T, "cp", clock+":/state/traces", g.dir)
	traces, _ := filepath.Glob(filepath.Join(g.dir, "traces", "*.gst"))
	if len(traces) < 2 {
		g.Errorf("the traces are %v, want one for each life of the clock", traces)
	}
	results := map[protocol.JobID]int{}
	for _, path := range traces {
		if said := gridstage(g.T, "replay", path, "--out", g.TempDir()); !strings.Contains(said, "agrees with the record") {
			g.Errorf("the replay of %s says: %s", path, said)
		}
		reader, err := trace.Open(path)
		if err != nil {
			g.Fatal(err)
		}
		for e, err := range reader.Messages(0) {
			var ended protocol.Ended
			if err == nil && e.Kind == ended.Kind() && e.To.Outside() {
				err = protocol.Decode(e.Body, &ended)
			}
			if err != nil {
				g.Fatal(err)
			}
			// An attempt that lost its worker ends too, before the job is queued again.
			for _, outcome := range ended.Outcomes {
				if outcome.State == protocol.Succeeded {
					results[outcome.Job]++
				}
			}
		}
		reader.Close()
	}
	for id, n := range results {
		if n > 1 {
			g.Errorf("the job %v has %d results in the traces", id, n)
		}
	}
	// Only the ledger has the end of a job that outlived the clock that started it.
	if g.Logf("the traces have %d results", len(results)); results[api.ID(batchSize).InTrace()] != 1 {
		g.Error("the traces lack the last job's result")
	}
}
