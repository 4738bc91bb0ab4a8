package gridtest

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

// Need skips a test unless a command succeeds. With CI set it fails the test instead,
// so that no test is left out there unnoticed.
func Need(t testing.TB, what string, command ...string) {
	t.Helper()
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("CI must have %s: %v\n%s", what, err, out)
	}
	if err != nil {
		t.Skipf("this test needs %s: %v\n%s", what, err, out)
	}
}

// A Process is one that runs on this machine, and is no zombie.
type Process struct {
	ID, Parent int
	// Command holds its arguments, with spaces between them.
	Command string
}

// Children returns the processes that a process has started, and that still run, by id.
func Children(t TB, parent int) []Process {
	t.Helper()
	all, err := processes()
	must(t, err)
	slices.SortFunc(all, func(p, q Process) int { return p.ID - q.ID })
	return slices.DeleteFunc(all, func(p Process) bool { return p.Parent != parent })
}

// Running reports whether any of these processes still runs.
func Running(t TB, ids ...int) bool {
	t.Helper()
	all, err := processes()
	must(t, err)
	return slices.ContainsFunc(all, func(p Process) bool { return slices.Contains(ids, p.ID) })
}
