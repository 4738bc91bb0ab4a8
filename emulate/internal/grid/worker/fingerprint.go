package worker

import (
	"context"
	_ "embed"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

//go:embed fingerprint.sh
var probe string

// probePatience allows for a wrapper that first fetches its image.
const probePatience = 2 * time.Minute

// takeFingerprint runs the probe as a job would run. If that fails, the worker
// still works, and only its label tells what it is like.
func (w *worker) takeFingerprint(ctx context.Context) api.Fingerprint {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	args := slices.Concat(w.Wrap, []string{"/bin/sh", "-c", probe})
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = slices.Concat([]string{"PATH=" + defaultPath, "HOME=" + w.home.path, "TMPDIR=" + w.home.path}, w.Env)
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = w.home.path, termWait, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.Output()
	f := parseFingerprint(string(output))
	if err == nil && f == (api.Fingerprint{}) {
		err = errors.New("it printed nothing")
	}
	if err != nil {
		w.Say("no fingerprint could be taken with /bin/sh (%v); only a --label can say which sites are alike", err)
		f = api.Fingerprint{}
	}
	f.Label = w.Label
	return f.Identified()
}

// parseFingerprint skips what a wrapper prints of its own.
func parseFingerprint(output string) (f api.Fingerprint) {
	parts := map[string]*string{"gridstage-os": &f.OS, "gridstage-libc": &f.Libc, "gridstage-libm": &f.Libm, "gridstage-cpu": &f.CPU, "gridstage-env": &f.Env}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(line, " ")
		if part := parts[name]; part != nil {
			*part = strings.TrimSpace(*part + " " + strings.TrimSpace(value))
		}
	}
	return f
}
