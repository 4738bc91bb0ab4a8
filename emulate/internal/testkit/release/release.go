// Package release builds earlier releases from the project's history, so that
// tests can hold today's code to what those wrote and said.
package release

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// A Release is a commit that users have.
type Release struct {
	Commit string
	// Version is what its program calls itself when `go install` has built it.
	Version string
	// versionVariable is where the linker puts Version at that commit.
	versionVariable string
}

// First is the first release.
var First = Release{
	Commit:          "dda53d68f7aba86c588d27ca4c399ae2195ad071",
	Version:         "v0.0.0-20261225154825-dda53d68f7ab",
	versionVariable: "github.com/gridstage/gridstage/emulate/internal/version.release",
}

// All lists the releases, oldest first. This package's tests cover each.
var All = []Release{First}

// String returns the short name of the commit.
func (r Release) String() string { return r.Commit[:7] }

// Source returns a folder with the release's files, which must not be changed.
// Without the history it skips the test, or fails it if CI is set.
func (r Release) Source(t testing.TB) string {
	t.Helper()
	return r.cached(t, "source", func(dir string) error {
		top, err := output(exec.Command("git", "rev-parse", "--show-toplevel"))
		if err == nil {
			_, err = output(exec.Command("git", "cat-file", "-e", r.Commit+"^{commit}"))
		}
		if err != nil && os.Getenv("CI") == "" {
			t.Skipf("this test needs commit %v from the project's history: %v", r, err)
		}
		if err != nil {
			return fmt.Errorf("CI needs a clone with the whole history: %w", err)
		}
		archive := filepath.Join(t.TempDir(), "source.tar")
		if _, err := output(exec.Command("git", "-C", top, "archive", "--output", archive, r.Commit)); err != nil {
			return err
		}
		_, err = output(exec.Command("tar", "-xf", archive, "-C", dir))
		return err
	})
}

// Program returns the release's gridstage command. It skips or fails as Source does.
func (r Release) Program(t testing.TB) Program {
	t.Helper()
	source := r.Source(t)
	dir := r.cached(t, runtime.GOOS+"-"+runtime.GOARCH, func(dir string) error {
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
			"-ldflags", "-X "+r.versionVariable+"="+r.Version, "-o", dir, "./cmd/gridstage")
		build.Dir, build.Env = source, append(os.Environ(), "GOWORK=off")
		_, err := output(build)
		return err
	})
	return Program(filepath.Join(dir, "gridstage"))
}

// cached returns a folder of the user's cache, which fill has filled once.
func (r Release) cached(t testing.TB, name string, fill func(dir string) error) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "gridstage", "releases", r.Commit, name)
	if err := fillOnce(dir, fill); err != nil {
		t.Fatalf("release %v: %v", r, err)
	}
	return dir
}

// fillOnce makes dir whole or not at all. The tests of other packages, which may
// want the same folder at the same time, wait for it.
func fillOnce(dir string, fill func(dir string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	draft := dir + ".draft"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o777)); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// output runs a command, and returns its standard output without the last newline.
func output(cmd *exec.Cmd) (string, error) {
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, complaint.String())
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
