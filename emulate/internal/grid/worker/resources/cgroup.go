package resources

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// emptyPatience is how long the killed processes of a cgroup get to leave it.
const emptyPatience = 5 * time.Second

// A Delegation is a cgroup of version 2 that is ours to divide among jobs.
type Delegation struct {
	dir string
	// HoldsMemory says that it has the memory controller.
	HoldsMemory bool
}

// TakeDelegation moves this process to a child of its cgroup, so that jobs can have
// others. It returns nil unless the cgroup is delegated and has no other process.
func TakeDelegation() (*Delegation, error) {
	dir := delegatedCgroup()
	if dir == "" {
		return nil, nil
	}
	return divide(dir)
}

func divide(dir string) (*Delegation, error) {
	self := strconv.Itoa(os.Getpid())
	if !slices.Equal(readWords(dir, "cgroup.procs"), []string{self}) {
		return nil, fmt.Errorf("%s has other processes", dir)
	}
	leaf := filepath.Join(dir, "worker")
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return nil, err
	}
	if err := set(leaf, "cgroup.procs", self); err != nil {
		return nil, err
	}
	d := &Delegation{dir: dir, HoldsMemory: slices.Contains(readWords(dir, "cgroup.controllers"), "memory")}
	if d.HoldsMemory {
		if err := set(dir, "cgroup.subtree_control", "+memory"); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// A Cgroup holds the processes of one job.
type Cgroup struct{ dir *os.File }

// NewCgroup makes one, with a limit on its memory unless that is 0 or cannot be held.
func (d *Delegation) NewCgroup(name string, limit int64) (*Cgroup, error) {
	path := filepath.Join(d.dir, name)
	if err := os.Mkdir(path, 0o755); err != nil {
		return nil, err
	}
	if d.HoldsMemory && limit > 0 {
		if err := errors.Join(set(path, "memory.max", strconv.FormatInt(limit, 10)), set(path, "memory.oom.group", "1")); err != nil {
			return nil, errors.Join(err, os.Remove(path))
		}
		_ = set(path, "memory.swap.max", "0") // a kernel without swap has no such file
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return &Cgroup{dir}, nil
}

// Enter makes a process with these attributes begin in the cgroup.
func (c *Cgroup) Enter(attr *syscall.SysProcAttr) { startIn(c.dir, attr) }

// Usage has no peak, since the kernel's counts the files that a job has read.
func (c *Cgroup) Usage() Usage {
	events := readFields(filepath.Join(c.dir.Name(), "memory.events"))
	return Usage{
		CPUSeconds: float64(readFields(filepath.Join(c.dir.Name(), "cpu.stat"))["usage_usec"]) / 1e6,
		// A kill alone may be for the whole machine's want of memory.
		OverMemory: events["oom"] > 0 && events["oom_kill"] > 0,
	}
}

// Remove kills what is left in the cgroup, even if that has left the job's session.
func (c *Cgroup) Remove() error {
	_ = c.dir.Close()
	for deadline := time.Now().Add(emptyPatience); ; time.Sleep(10 * time.Millisecond) {
		if err := os.Remove(c.dir.Name()); !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
			return err
		}
		for _, pid := range readWords(c.dir.Name(), "cgroup.procs") {
			if n := int(number(pid)); n > 0 { // 0 is one of another namespace
				_ = syscall.Kill(n, syscall.SIGKILL) // it may have ended
			}
		}
	}
}

func set(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}

func readWords(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file)) // what cannot be read has none
	return strings.Fields(string(text))
}
