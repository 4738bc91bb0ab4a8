package resources

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"
)

// The times between two looks at a job that has a limit, and at one that has none.
const (
	closeWatch = 200 * time.Millisecond
	looseWatch = time.Second
)

// Usage is what a job's processes have used together.
type Usage struct {
	CPUSeconds float64
	// PeakMemory is in bytes.
	PeakMemory int64
	// OverMemory says that they were killed for passing their limit.
	OverMemory bool
}

// Max combines two accounts of one job, each of which may have missed something.
func (u Usage) Max(other Usage) Usage {
	return Usage{max(u.CPUSeconds, other.CPUSeconds), max(u.PeakMemory, other.PeakMemory), u.OverMemory || other.OverMemory}
}

// UsageOf returns the system's account of a child that has ended, and of those that it waited for.
func UsageOf(state *os.ProcessState) Usage {
	u := Usage{CPUSeconds: (state.UserTime() + state.SystemTime()).Seconds()}
	// A child's peak begins at its parent's, so a lower one says nothing of the child.
	var own syscall.Rusage
	child, ok := state.SysUsage().(*syscall.Rusage)
	if ok && syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil && child.Maxrss > own.Maxrss {
		u.PeakMemory = child.Maxrss * maxRSSUnit
	}
	return u
}

type process struct {
	// leader is that of its session, or of its group where sessions cannot be seen.
	pid, parent, leader int
	// cpuSeconds includes the children that it has waited for.
	cpuSeconds float64
	resident   int64
}

// A Watcher looks at the machine's processes, once for all jobs. Its zero value is ready.
type Watcher struct {
	mu     sync.Mutex
	listed time.Time
	all    []process
}

// Watch measures a process, its session and their descendants until ctx ends. If they
// have more memory than a limit that is not 0, it kills them and returns.
func (w *Watcher) Watch(ctx context.Context, root int, limit int64) (u Usage) {
	interval := looseWatch
	if limit > 0 {
		interval = closeWatch
	}
	for wait := closeWatch / 2; ; wait = min(2*wait, interval) {
		select {
		case <-ctx.Done():
			return u
		case <-time.After(wait):
		}
		members := family(w.list(wait/2), root)
		u = u.Max(measure(members, u.PeakMemory))
		if limit > 0 && u.PeakMemory > limit {
			for _, p := range members {
				_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have ended
			}
			u.OverMemory = true
			return u
		}
	}
}

// list returns the machine's processes as they were at most age ago.
func (w *Watcher) list(age time.Duration) []process {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.listed) > age {
		w.all, w.listed = listProcesses(), time.Now()
	}
	return w.all
}

// family returns a process, the members of its session, and their descendants.
func family(all []process, root int) (members []process) {
	children := map[int][]process{}
	for _, p := range all {
		if p.pid == root || p.leader == root {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

// measure leaves out the memory, which is dear to count, if that cannot be above peak.
func measure(members []process, peak int64) (u Usage) {
	var resident int64
	for _, p := range members {
		u.CPUSeconds += p.cpuSeconds
		resident += p.resident
	}
	if resident > peak {
		for _, p := range members {
			u.PeakMemory += p.ownMemory()
		}
	}
	return u
}
