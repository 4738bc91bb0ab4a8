package compose_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w\n%s%s", err, out, exit.Stderr)
	}
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(out)
}

// A project is the containers, networks and volumes of one Compose file.
type project struct {
	*testing.T
	name, file string
	// port and httpPort are where the grid and the dashboard are published.
	port, httpPort string
	*engine
}

// An engine is Docker, with the images that the tests share.
type engine struct {
	compose []string
	builder string
	image   string
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(output(t, exec.CommandContext(patient(t), "docker", args...)))
}

func uniqueName() string { return "gridstage-test-" + strings.ToLower(rand.Text()[:8]) }

// newEngine builds the images of compose.yaml, and removes them when t ends.
func newEngine(t *testing.T) *engine {
	if testing.Short() {
		t.Skip("containers are slow")
	}
	e := &engine{compose: []string{"docker", "compose"}, image: uniqueName()}
	if exec.Command("docker", "compose", "version").Run() != nil {
		e.compose = []string{"docker-compose"}
	}
	for _, probe := range [][]string{{"docker", "version"}, append(slices.Clip(e.compose), "version")} {
		if err := exec.Command(probe[0], probe[1:]...).Run(); err != nil && os.Getenv("CI") == "true" {
			t.Fatalf("CI must have a Docker engine and Compose; %v: %v", probe, err)
		} else if err != nil {
			t.Skipf("this test needs a Docker engine and Compose; %v: %v", probe, err)
		}
	}
	e.builder = os.Getenv("GRIDSTAGE_BUILDER")
	if e.builder == "" {
		e.builder = strings.TrimSpace(output(t, exec.Command(filepath.Join(gridtest.Root(), "scripts", "builder-image"))))
	}
	// The stage that compiles gets a name too, or it would be left behind.
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", e.image, e.image+"-worker", e.image+"-build").Run() })
	docker(t, "build", "--quiet", "--target", "build", "--build-arg", "BUILDER="+e.builder, "--tag", e.image+"-build", gridtest.Root())
	(&project{T: t, name: e.image, file: filepath.Join(gridtest.Root(), "compose.yaml"), engine: e}).run("build")
	return e
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// project returns one that is taken down when t ends, after its logs if t has failed.
func (e *engine) project(t *testing.T, file string) *project {
	p := &project{t, uniqueName(), file, freePort(t), freePort(t), e}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := p.command(context.Background(), "logs", "--no-color", "--timestamps", "--tail", "15").CombinedOutput()
			t.Logf("%s", logs)
		}
		if out, err := p.command(context.Background(), "down", "--volumes", "--timeout", "0").CombinedOutput(); err != nil {
			// Docker 20.10 can lose count of a network's endpoints when many stop at
			// once, and then refuses to remove it. That says nothing of the grid.
			if bytes.Contains(out, []byte("has active endpoints")) {
				t.Logf("Docker keeps an empty network of %s", p.name)
			} else {
				t.Errorf("%s is left behind: %v\n%s", p.name, err, out)
			}
		}
	})
	return p
}

func (p *project) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.compose[0], slices.Concat(p.compose[1:], []string{"--project-name", p.name, "--file", p.file}, args)...)
	cmd.Env = append(os.Environ(), "GRIDSTAGE_IMAGE="+p.image, "GRIDSTAGE_BUILDER="+p.builder, "GRIDSTAGE_SOURCE="+gridtest.Root(),
		"GRIDSTAGE_PORT="+p.port, "GRIDSTAGE_HTTP_PORT="+p.httpPort, "COMPOSE_HTTP_TIMEOUT=600", "COMPOSE_PARALLEL_LIMIT=200")
	return cmd
}

// patient returns a context that ends a hung test while there is time to clean up.
func patient(t *testing.T) context.Context {
	deadline, _ := t.Deadline()
	ctx, cancel := context.WithDeadline(t.Context(), cmp.Or(deadline, time.Now().Add(time.Hour)).Add(-time.Minute))
	t.Cleanup(cancel)
	return ctx
}

func (p *project) run(args ...string) string {
	p.Helper()
	return output(p.T, p.command(patient(p.T), args...))
}

// containers lists those of a service, or of all for "".
func (p *project) containers(service string) []string {
	p.Helper()
	args := []string{"ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project=" + p.name}
	if service != "" {
		args = append(args, "--filter", "label=com.docker.compose.service="+service)
	}
	return strings.Fields(docker(p.T, args...))
}

func (p *project) container(service string) string { return p.containers(service)[0] }

// user returns a token for the port that the clock has now.
func (p *project) user() string {
	p.Helper()
	clock := p.container("clock")
	return docker(p.T, "exec", clock, "gridstage", "token", "--address", docker(p.T, "port", clock, "4222/tcp"))
}

// ask runs a command of a grid's user in a folder of this machine.
func (p *project) ask(user, dir string, args ...string) string {
	p.Helper()
	cmd := exec.CommandContext(patient(p.T), "gridstage", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GRIDSTAGE_GRID="+user)
	return strings.TrimSpace(output(p.T, cmd))
}

func (p *project) awaitHealth(containers ...string) {
	p.Helper()
	gridtest.Eventually(p, "the containers are healthy", func() bool {
		states := docker(p.T, append([]string{"inspect", "--format", "{{.State.Health.Status}}"}, containers...)...)
		return !slices.ContainsFunc(strings.Fields(states), func(state string) bool { return state != "healthy" })
	})
}
