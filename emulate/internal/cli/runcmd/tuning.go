package runcmd

import (
	"os"
	"runtime"
)

// leaveCoresToActors halves the threads of the clock and its bus. A round passes
// through a chain of their goroutines, and with an idle thread at hand each link
// wakes one, which then spins on the core that the actor needs.
func leaveCoresToActors() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
}
