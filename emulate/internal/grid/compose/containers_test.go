package compose_test

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"strings"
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
	// This is the README's first job. A scratch image has no other program.
	id := strings.TrimSpace(p.run("exec", "-T", "clock", "gridstage", "submit", "--wait", "--", "gridstage", "--version"))
	if got := p.run("exec", "-T", "clock", "gridstage", "logs", id); !strings.HasPrefix(got, "gridstage version") {
		p.Errorf("the first job printed %q", got)
	}

	// An actor's container that dies comes back with what its actor knew.
	batch := p.container("batch-docker")
	docker(p.T, "restart", "--time", "0", batch)

	user, input := p.user(), gridtest.Write(p, "small.yaml", smallScenario)
	dir := filepath.Dir(input)
	id = p.ask(user, dir, "submit", "--wait", "--input", "small.yaml", "--output", "out/jobs.csv", "--",
		"gridstage", "run", "small.yaml", "--processes", "1", "--out", "out")
	p.ask(user, dir, "fetch", id)
	gridstage(p.T, "run", input, "--processes", "1", "--no-report", "--out", filepath.Join(dir, "local"))
	if got, want := read(p.T, dir, "out", "jobs.csv"), read(p.T, dir, "local", "jobs.csv"); got != want {
		p.Errorf("the job gave\n%s\nwant\n%s", got, want)
	}

	// KOALA's runner is a process in the container for spawned actors.
	p.ask(user, dir, "submit", "--wait", gridtest.Write(p, "jobs.yaml", "jobs: [{id: C, to: koala, runtime: 1s, components: [{nodes: 16}, {nodes: 32}]}]"))
	for service, actor := range map[string]string{"runners": "koala/", "batch-docker": "batch/docker", "site-lyon": "site/lyon", "meta": "meta"} {
		if top := docker(p.T, "top", p.container(service)); !strings.Contains(top, "actor-process "+actor) {
			p.Errorf("%s has no process of %s:\n%s", service, actor, top)
		}
	}

	p.awaitHealth(p.containers("")...)
	var status struct{ Workers []any }
	if err := json.Unmarshal([]byte(p.ask(user, dir, "status", "--json")), &status); err != nil || len(status.Workers) != 2 {
		p.Errorf("the grid has the workers %v, want two; %v", status.Workers, err)
	}
	const exposure = `{{.Config.User}}{{range .NetworkSettings.Ports}}{{range .}} {{.HostIp}}{{end}}{{end}}`
	for field := range strings.FieldsSeq(docker(p.T, append([]string{"inspect", "--format", exposure}, p.containers("")...)...)) {
		if field != "65532:65532" && field != "127.0.0.1" {
			p.Errorf("a container has the user or the address %s", field)
		}
	}
	testScalingDown(p, user)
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

var forty = flag.Bool("forty", false, "generate the file of 40 sites, which takes 86 containers and some minutes")

func testGeneratedFile(t *testing.T, e *engine) {
	scenario, sites := []string{"malleable", "--limit", "20"}, 5
	if *forty {
		scenario, sites = []string{"grid5000", "--limit", "50"}, 40
	}
	p := e.project(t, gridtest.Write(t, "compose.yaml", gridstage(t, append([]string{"compose"}, scenario...)...)))
	p.run("up", "--detach")
	clock, dir := p.container("clock"), p.TempDir()
	if n := len(p.containers("")); n < 2*sites+2 {
		p.Errorf("there are only %d containers", n)
	}
	if status := docker(p.T, "wait", clock); status != "0" {
		p.Fatalf("the clock exited with %s", status)
	}
	docker(p.T, "cp", clock+":/state/results", dir)
	gridstage(p.T, append([]string{"run", "--processes", "1", "--no-report", "--out", filepath.Join(dir, "local")}, scenario...)...)
	local := gridtest.Read(p, filepath.Join(dir, "local"))
	local.MustMatch(p, "in containers", gridtest.Read(p, filepath.Join(dir, "results")))
	p.Logf("%d jobs, digest %s", local.Summary.Jobs, local.Summary.Digest)
}
