package worker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// apptainerLaunch is for an image that is a file, on the machine or among the job's inputs.
// The container's processes are the worker's descendants, and are held like any others.
func (p *part) apptainerLaunch(program string, r *api.Result) (*launch, error) {
	image := p.task.Command.Image
	if !filepath.IsAbs(image) {
		image = filepath.Join(p.workDir(), image)
	}
	var err error
	if r.ImageDigest, err = fileDigest(image); err != nil {
		return nil, fmt.Errorf("an image for Apptainer must be a file: %w", err)
	}
	args := []string{program, "exec", "--containall", "--no-eval", "--bind", p.dir, "--home", p.workDir(), "--pwd", p.workDir()}
	if len(p.task.GPUs) > 0 {
		args = append(args, "--nv")
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for _, pair := range p.variables(p.gpus()) {
		if !strings.HasPrefix(pair, "HOME=") { // which only --home may set
			env = append(env, "APPTAINERENV_"+pair)
		}
	}
	return p.childLaunch(program, slices.Concat(args, []string{image}, p.task.Command.Args), env)
}

func fileDigest(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is none", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}
