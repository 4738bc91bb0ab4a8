package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/resources"
)

// The engines that can run a job's image.
const (
	Docker    = "docker"
	Podman    = "podman"
	Apptainer = "apptainer"
)

const (
	// enginePatience bounds each request to an engine but a pull.
	enginePatience = 2 * time.Minute
	// workerLabel is on each container, with the name of its worker.
	workerLabel = "gridstage.worker"
)

// An engine is the name of a program that runs containers, or is empty.
type engine string

// environment returns what the engine's client needs to find its daemon and its settings:
// the worker's variables, less those that may hold a token.
func (e engine) environment() []string {
	if e == "" {
		return nil
	}
	return slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GRIDSTAGE_") })
}

// ask runs the engine, and returns what it prints.
func (e engine) ask(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Env, cmd.WaitDelay, cmd.SysProcAttr = e.environment(), termWait, &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%s %s: %.500s", e, args[0], bytes.Join(bytes.Fields(exit.Stderr), []byte(" ")))
	}
	return string(bytes.TrimSpace(out)), err
}

// askBriefly is ask for a request that must not be given up halfway.
func (e engine) askBriefly(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
	defer cancel()
	return e.ask(ctx, args...)
}

// check says why the engine could run no container.
func (e engine) check() (err error) {
	if e != "" {
		_, err = e.askBriefly("version")
	}
	return err
}

// removeContainersOf ends those that a dead worker has left.
func (e engine) removeContainersOf(worker string) error {
	if e != Docker && e != Podman {
		return nil
	}
	ids, err := e.askBriefly("ps", "--all", "--quiet", "--filter", "label="+workerLabel+"="+worker)
	if ids != "" {
		_, err = e.askBriefly(append([]string{"rm", "--force", "--volumes"}, strings.Fields(ids)...)...)
	}
	return err
}

// imageID returns the digest of an image, which it pulls unless the engine has it.
func (e engine) imageID(ctx context.Context, image string) (string, error) {
	inspect := []string{"image", "inspect", "--format", "{{.Id}}", "--", image}
	id, err := e.ask(ctx, inspect...)
	if err != nil {
		if _, err = e.ask(ctx, "pull", "--quiet", "--", image); err == nil {
			id, err = e.ask(ctx, inspect...)
		}
	}
	if err != nil {
		return "", err
	}
	return "sha256:" + strings.TrimPrefix(id, "sha256:"), nil
}

// imageLaunch returns the launch of a command that has an image, and notes its digest in r.
func (p *part) imageLaunch(r *api.Result) (*launch, error) {
	switch {
	case p.worker.Containers == "":
		return nil, errors.New("its worker was started without --containers")
	case p.task.Command.MPI:
		return nil, errors.New("an MPI program cannot have an image")
	}
	program, err := exec.LookPath(p.worker.Containers)
	if err != nil {
		return nil, err
	}
	if p.worker.Containers == Apptainer {
		return p.apptainerLaunch(program, r)
	}
	e := engine(p.worker.Containers)
	if r.ImageDigest, err = e.imageID(p.stopping, p.task.Command.Image); err != nil {
		return nil, err
	}
	c := &container{engine: e, name: "gridstage-" + p.worker.name + "-" + partName(p.id), part: p}
	if err := c.create(r.ImageDigest); err != nil {
		return nil, err
	}
	// The attached client passes on SIGTERM, what is printed, and the status.
	return &launch{
		program: program, args: []string{program, "start", "--attach", c.name}, env: e.environment(),
		watch: c.watch, account: c.account, clear: c.remove,
	}, nil
}

// A container is one of Docker's or Podman's. Its processes are the engine's children.
type container struct {
	engine engine
	name   string
	part   *part
}

// create makes the container from a digest, which unlike a tag cannot move meanwhile.
func (c *container) create(digest string) error {
	envFile, err := c.writeVariables()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(envFile) }()
	p := c.part
	args := []string{
		"create", "--name", c.name, "--label", workerLabel + "=" + p.worker.name, "--init", "--log-driver", "none",
		"--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "--cap-drop", "ALL", "--security-opt", "no-new-privileges",
		"--mount", fmt.Sprintf(`type=bind,"source=%s","target=%[1]s"`, p.dir), "--workdir", p.workDir(),
		"--env-file", envFile, "--entrypoint", "",
	}
	args = append(append(args, c.resourceFlags()...), digest)
	_, err = c.engine.askBriefly(append(args, p.task.Command.Args...)...)
	return err
}

func (c *container) resourceFlags() []string {
	p := c.part
	// An engine refuses a limit above the machine's cores, which --slots may be.
	flags := []string{"--cpus", strconv.Itoa(min(p.cores(), runtime.NumCPU()))}
	if p.task.Memory > 0 {
		limit := strconv.FormatInt(p.task.Memory, 10)
		flags = append(flags, "--memory", limit, "--memory-swap", limit)
	}
	if len(p.task.Peers) > 1 {
		flags = append(flags, "--network", "host") // its peers know it by the machine's name
	}
	if c.engine == Podman {
		if os.Getuid() != 0 {
			flags = append(flags, "--userns", "keep-id")
		}
		for _, gpu := range p.gpus() {
			flags = append(flags, "--device", "nvidia.com/gpu="+gpu)
		}
	} else if gpus := p.gpus(); len(gpus) > 0 {
		flags = append(flags, "--gpus", `"device=`+strings.Join(gpus, ",")+`"`)
	}
	return flags
}

// writeVariables puts the job's in a file. As arguments anybody could read them, and in
// the client's own environment they would steer the client.
func (c *container) writeVariables() (path string, err error) {
	var gpus []string // the container has only its own, numbered anew
	for i := range c.part.gpus() {
		gpus = append(gpus, strconv.Itoa(i))
	}
	variables := c.part.variables(gpus)
	for _, pair := range variables {
		if strings.ContainsAny(pair, "\r\n") {
			name, _, _ := strings.Cut(pair, "=")
			return "", fmt.Errorf("the variable %q has a line break, which %s cannot pass on", name, c.engine)
		}
	}
	path = filepath.Join(c.part.worker.home.path, c.name+".env")
	return path, os.WriteFile(path, []byte(strings.Join(variables, "\n")+"\n"), 0o600)
}

// watch measures the container's processes once they run. The engine holds them to their memory.
func (c *container) watch(ctx context.Context, _ int) resources.Usage {
	if runtime.GOOS != "linux" {
		return resources.Usage{} // they are in a virtual machine
	}
	for wait := 100 * time.Millisecond; api.Sleep(ctx, wait) == nil; wait = min(2*wait, time.Second) {
		text, _ := c.engine.ask(ctx, "inspect", "--format", "{{.State.Pid}}", c.name)
		if pid, _ := strconv.Atoi(text); pid > 0 {
			return c.part.worker.watcher.Watch(ctx, pid, 0)
		}
	}
	return resources.Usage{}
}

func (c *container) account(*os.ProcessState) resources.Usage {
	killed, _ := c.engine.askBriefly("inspect", "--format", "{{.State.OOMKilled}}", c.name) // else the status must do
	return resources.Usage{OverMemory: killed == "true" && c.part.task.Memory > 0}
}

func (c *container) remove() {
	if _, err := c.engine.askBriefly("rm", "--force", "--volumes", c.name); err != nil {
		c.part.worker.Log.Warn("a job's container could not be removed", zap.String("container", c.name), zap.Error(err))
	}
}
