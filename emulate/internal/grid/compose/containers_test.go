package compose_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestContainers(t *testing.T) {
	e := newEngine(t)
	t.Run("compose.yaml runs a command", func(t *testing.T) { testStandingGrid(e.project(t, filepath.Join(gridtest.Root(), "compose.yaml"))) })
	t.Run("a generated file gives the local digest", func(t *testing.T) { testGeneratedFile(t, e) })
	t.Run("no job is lost to faults", func(t *testing.T) { testFaults(t, e) })
}

const smallScenario = `
platform: {sites: [{name: a, nodes: 2}]}
jobs: [{id: A, nodes: 2, runtime: 10}, {id: B, runtime: 5}]
`

func testStandingGrid(p *project) {
	p.run("up", "--detach", "--scale", "worker=2")
	// This is the README's first job.
	id := strings.TrimSpace(p.run("exec", "-T", "clock", "gridstage", "submit", "--wait", "--", "echo", "hello"))
	if got := p.run("exec", "-T", "clock", "gridstage", "logs", id); got != "hello\n" {
		p.Errorf("the first job printed %q", got)
	}
	// The token needs no --address.
	user := docker(p.T, "exec", p.container("clock"), "gridstage", "token")
	gridtest.Eventually(p, "40 sites are busy", func() bool {
		busy := slices.DeleteFunc(p.status(user).Sites, func(s site) bool { return s.Background.Running == 0 })
		return len(busy) == 40
	})
	testFootprint(p, user)
	testDashboardLink(p)
	testWorkerFromOutside(p, user)

	// An actor's container that dies comes back with what its actors knew.
	docker(p.T, "restart", "--time", "0", p.container("schedulers"))

	input := gridtest.Write(p, "small.yaml", smallScenario)
	dir := filepath.Dir(input)
	id = p.ask(user, dir, "submit", "--wait", "--input", "small.yaml", "--output", "out/jobs.csv", "--",
		"gridstage", "run", "small.yaml", "--processes", "1", "--out", "out")
	p.ask(user, dir, "fetch", id)
	gridstage(p.T, "run", input, "--processes", "1", "--no-report", "--out", filepath.Join(dir, "local"))
	if got, want := read(p.T, dir, "out", "jobs.csv"), read(p.T, dir, "local", "jobs.csv"); got != want {
		p.Errorf("the job gave\n%s\nwant\n%s", got, want)
	}

	// KOALA's runners are processes in the container for spawned actors.
	for service, actor := range map[string]string{"runners": "koala/", "schedulers": "batch/docker", "lyon": "site/sagittaire", "rennes": "batch/paradent"} {
		gridtest.Eventually(p, service+" has a process of "+actor, func() bool {
			return strings.Contains(docker(p.T, "top", p.container(service)), "actor-process "+actor)
		})
	}
	testStoppedDomain(p, user)

	p.awaitHealth(p.containers("")...)
	if workers := p.status(user).Workers; len(workers) != 2 {
		p.Errorf("the grid has the workers %v, want two", workers)
	}
	const exposure = `{{.Config.User}}{{range .NetworkSettings.Ports}}{{range .}} {{.HostIp}}{{end}}{{end}}`
	for field := range strings.FieldsSeq(docker(p.T, append([]string{"inspect", "--format", exposure}, p.containers("")...)...)) {
		if field != "65532:65532" && field != "127.0.0.1" {
			p.Errorf("a container has the user or the address %s", field)
		}
	}
	testScalingDown(p, user)

	docker(p.T, "stop", "--time", "120", p.container("clock"))
	docker(p.T, "cp", p.container("clock")+":/state/traces", dir)
	if said := gridstage(p.T, "replay", filepath.Join(dir, "traces", "epoch-000001.gst"), "--out", p.TempDir()); !strings.Contains(said, "agrees with the record") {
		p.Errorf("the replay says: %s", said)
	}
}

// A status is a part of `status --json`.
type status struct {
	Epoch       int
	Time, Speed float64
	WaitingFor  []string `json:"waiting_for"`
	Unhosted    []string
	Sites       []site
	Workers     []any
}

type site struct {
	Name       string
	Down       int
	Background struct{ Running int }
}

func (p *project) status(user string) (s status) {
	p.Helper()
	if err := json.Unmarshal([]byte(p.ask(user, "", "status", "--json")), &s); err != nil {
		p.Fatal(err)
	}
	return s
}

// printed waits until the clock has logged a match of a pattern, and returns its first group.
func (p *project) printed(pattern string) string {
	p.Helper()
	var match []string
	gridtest.Eventually(p, "the clock has printed "+pattern, func() bool {
		log, _ := exec.Command("docker", "logs", p.container("clock")).CombinedOutput()
		match = regexp.MustCompile(pattern).FindStringSubmatch(string(log))
		return match != nil
	})
	return match[1]
}

func testDashboardLink(p *project) {
	link := p.printed(`dashboard: (\S+)`)
	if !strings.HasPrefix(link, "http://127.0.0.1:"+p.httpPort+"/") {
		p.Fatalf("the dashboard's link is %s, and its port %s", link, p.httpPort)
	}
	reply, err := http.Get(link)
	if err != nil {
		p.Fatal(err)
	}
	_ = reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		p.Errorf("the dashboard's link gives %s", reply.Status)
	}
}

// testWorkerFromOutside runs the two lines that the clock has printed, as they are.
func testWorkerFromOutside(p *project, user string) {
	if address := p.printed(`the grid is up on (\S+),`); address != "127.0.0.1:"+p.port {
		p.Errorf("the grid says that it is on %s, and its port is %s", address, p.port)
	}
	worker := exec.CommandContext(patient(p.T), "sh", "-ec", p.printed(`to add a worker:\n(.*\n.*)`))
	worker.Dir, worker.SysProcAttr = p.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	if err := worker.Start(); err != nil {
		p.Fatal(err)
	}
	defer func() {
		_ = syscall.Kill(-worker.Process.Pid, syscall.SIGINT)
		_ = worker.Wait()
		gridtest.Eventually(p, "the worker has left", func() bool { return len(p.status(user).Workers) == 2 })
	}()
	gridtest.Eventually(p, "the worker has joined", func() bool { return len(p.status(user).Workers) == 3 })
	p.ask(user, "", "submit", "--wait", "--to", "NAME", "--", "true")
}

func testStoppedDomain(p *project, user string) {
	actors := []string{"site/capricorne", "batch/capricorne", "site/sagittaire", "batch/sagittaire"}
	docker(p.T, "stop", p.container("lyon"))
	var stopped status
	gridtest.Eventually(p, "the clock waits for the domain's actors", func() bool {
		stopped = p.status(user)
		return slices.Equal(stopped.Unhosted, actors) && slices.ContainsFunc(stopped.WaitingFor, func(a string) bool { return slices.Contains(actors, a) })
	})
	if said := p.ask(user, "", "status"); !strings.Contains(said, "NO HOST  "+strings.Join(actors, " ")) {
		p.Errorf("with a domain stopped, status says\n%s", said)
	}

	docker(p.T, "start", p.container("lyon"))
	// A failure passes through both actors of a site.
	for name, nodes := range map[string]int{"capricorne": 56, "sagittaire": 79} {
		p.ask(user, "", "inject", "{fail: {site: "+name+"}}")
		gridtest.Eventually(p, name+" is down", func() bool { return slices.Contains(p.status(user).Sites, site{Name: name, Down: nodes}) })
		p.ask(user, "", "inject", "{repair: {site: "+name+"}}")
	}
	if now := p.status(user); now.Epoch != 1 || now.Time <= stopped.Time || len(now.Unhosted) > 0 {
		p.Errorf("with the domain back, the status is %+v", now)
	}
}

func testScalingDown(p *project, user string) {
	input := gridtest.Write(p, "day.yaml", "platform: {sites: [{name: a, nodes: 1}]}\njobs: [{id: A, runtime: 24h}]")
	dir := filepath.Dir(input)
	id := p.ask(user, dir, "submit", "--input", "day.yaml", "--", "gridstage", "run", "day.yaml", "--speed", "1", "--processes", "1", "--out", "out")
	gridtest.Eventually(p, "the job runs", func() bool { return strings.Contains(p.ask(user, dir, "jobs", id), "RUNNING") })
	p.run("up", "--detach", "--no-recreate", "--scale", "worker=0")
	if got := p.ask(user, dir, "jobs", id); !strings.Contains(got, "QUEUED") {
		p.Errorf("once its worker is gone, the job is\n%s", got)
	}
}

var (
	forty = flag.Bool("forty", false, "generate the file of 40 sites, which takes 86 containers and some minutes")
	huge  = flag.Bool("huge", false, "generate the file of 10,000 sites in three containers, which takes some minutes")
)

// hugeScenario writes 10,000 sites with 100,000 jobs of their own users.
func hugeScenario(t *testing.T) (path string) {
	var text strings.Builder
	text.WriteString(`
workloads:
  - name: local
    generate: {jobs: 100000, every: 100ms, mix: [{to: local, nodes: 1, max_nodes: 16, runtime: 10m, walltime: 20m, spread: 8}]}
platform:
  sites:
`)
	for i := range 10_000 {
		fmt.Fprintf(&text, "    - {name: s%d, nodes: 32}\n", i)
	}
	return gridtest.Write(t, "huge.yaml", text.String())
}

func testGeneratedFile(t *testing.T, e *engine) {
	scenario, layout, hosts := []string{"malleable", "--limit", "20"}, "actor", 2*5
	switch {
	case *forty:
		scenario, hosts = []string{"grid5000", "--limit", "50"}, 2*40
	case *huge:
		scenario, layout, hosts = []string{hugeScenario(t)}, "3", 3
	}
	p := e.project(t, gridtest.Write(t, "compose.yaml", gridstage(t, append([]string{"compose", "--containers", layout}, scenario...)...)))
	t.Setenv("GRIDSTAGE_STAY", "true")
	p.run("up", "--detach")
	p.printed(`(the dashboard stays up)`)
	testDashboardLink(p)
	clock, dir := p.container("clock"), p.TempDir()
	if n := len(p.containers("")); n < hosts+2 {
		p.Errorf("there are only %d containers", n)
	}
	docker(p.T, "stop", "--time", "120", clock)
	if status := docker(p.T, "wait", clock); status != "0" {
		p.Fatalf("the clock exited with %s", status)
	}
	docker(p.T, "cp", clock+":/state/results", dir)
	gridstage(p.T, append([]string{"run", "--processes", "1", "--no-report", "--out", filepath.Join(dir, "local")}, scenario...)...)
	local := gridtest.Read(p, filepath.Join(dir, "local"))
	local.MustMatch(p, "in containers", gridtest.Read(p, filepath.Join(dir, "results")))
	p.Logf("%d jobs, digest %s", local.Summary.Jobs, local.Summary.Digest)
}
