package runcmd

import (
	"os"
	"runtime"
)

// leaveCoresToActors halves the threads of the clock and its bus. A round passes
// through a chain of their goroutines, and with an idle thread at hand each link
// wakes one, which then spins on the core that the actor needs. Where actors are packed,
// they answer many steps at once, and the clock has enough work for all its threads.
func leaveCoresToActors() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
}

// headroom is how much garbage a run may make between two collections, at the least.
// More would cost more in fresh pages and missed caches than it saves in collections.
const headroom = 4 << 20

// collectLessOften returns memory that is never touched, for the caller to keep alive.
// A run keeps only a few megabytes, and would else spend a fifth of its time collecting.
// Unlike a higher GOGC, this costs a large heap next to nothing.
func collectLessOften() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	return make([]byte, headroom)
}
