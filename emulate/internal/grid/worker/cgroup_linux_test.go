package worker_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// newCgroup makes one of version 2, marked as systemd marks one that it delegates.
func newCgroup(t *testing.T) string {
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		dir := filepath.Join(mount, "gridstage-test-"+rand.Text()[:8])
		if _, err := os.Stat(filepath.Join(mount, "cgroup.controllers")); err != nil || os.Mkdir(dir, 0o755) != nil {
			continue
		}
		t.Cleanup(func() { _, _ = os.Remove(filepath.Join(dir, "worker")), os.Remove(dir) })
		if syscall.Setxattr(dir, "user.delegate", []byte("1"), 0) == nil {
			return dir
		}
	}
	t.Skip("this test needs the right to make a cgroup of version 2")
	return ""
}

func TestAJobGetsACgroupWhereOneIsDelegated(t *testing.T) {
	t.Parallel()
	dir := newCgroup(t)
	l := newLab(t)
	l.prefix = []string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, dir}
	w := l.worker()
	l.prefix = nil

	id := l.run("submit", "--wait", "--", "sh", "-c", `setsid sh -c 'touch left; exec sleep 1000' & until [ -e left ]; do sleep 0.1; done; cat /proc/self/cgroup`)
	if got := l.run("logs", id); !strings.Contains(got, filepath.Base(dir)+"/job-1.1.0") {
		t.Errorf("the job ran in\n%s", got)
	}
	l.expectOverMemory(l.run("submit", "--memory", "60MB", "--", "sh", "-c", hog(80)))
	// Only an empty cgroup can be removed, so the process that left its session is dead.
	if left, _ := filepath.Glob(filepath.Join(dir, "job-*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	l.must(w.Process.Signal(syscall.SIGTERM))
	<-w.exited
}
