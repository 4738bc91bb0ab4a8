package pool

import (
	"sync/atomic"
	"syscall"
	"time"
)

// A heartbeat is a process's answer to "are you there?". It comes from a goroutine
// of its own, so a process gives it even while an actor computes.
type heartbeat struct {
	// Working says that the actors have a request in hand, and CPU is what the
	// process has used since they got it.
	Working bool          `msgpack:"working"`
	CPU     time.Duration `msgpack:"cpu"`
}

func heartbeatSubject(subject string) string { return subject + ".heartbeat" }

// An activity tracks whether the process is handling a request.
type activity struct {
	// edges counts the beginnings and ends of requests, so it is odd during one.
	edges atomic.Uint64

	// The CPU time is read only when someone asks, since most requests take less
	// than the system call would. It was origin at the first heartbeat of request seen.
	seen   uint64
	origin time.Duration
}

func (a *activity) heartbeat() heartbeat {
	edges, now := a.edges.Load(), cpuTime()
	if edges != a.seen {
		a.seen, a.origin = edges, now
	}
	return heartbeat{Working: edges%2 == 1, CPU: now - a.origin}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
