package worker

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Guard is a watchdog for a program that is no worker. However that program dies, the
// guard kills the sessions that it has been told of.
type Guard struct{ watchdog *watchdog }

// StartGuard starts the guard's process.
func StartGuard() (Guard, error) {
	d, err := startWatchdog(briefing{}, func() {})
	return Guard{d}, err
}

// Watch adds the session that a process leads.
func (g Guard) Watch(leader int) { g.watchdog.watch(leader) }

// Forget drops a session that has been killed.
func (g Guard) Forget(leader int) { g.watchdog.forget(leader) }

// Dismiss ends the guard, which kills nothing then.
func (g Guard) Dismiss() { g.watchdog.dismiss() }

// SignalSession signals the group of a session's leader and, where there is a /proc, the
// processes that have left it for another group, as timeout(1) does.
func SignalSession(leader int, signal syscall.Signal) {
	signalGroup(leader, signal)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		session, _ := unix.Getsid(pid) // one that has just exited is in none
		if session != leader {
			continue
		}
		group, _ := unix.Getpgid(pid)
		if group != leader {
			_ = syscall.Kill(pid, signal)
		}
	}
}
