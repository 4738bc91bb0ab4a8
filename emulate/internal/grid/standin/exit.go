package standin

import (
	"os"
	"runtime"
	"syscall"

	"github.com/gridstage/gridstage/protocol"
)

// Exit is how a process has ended, and what it and its children have used.
type Exit struct {
	Code   int `msgpack:"code"`
	Signal int `msgpack:"signal"`
	// The processor times are real, and not virtual. MaxRSS is in bytes.
	UserCPU   protocol.Duration `msgpack:"user_cpu"`
	SystemCPU protocol.Duration `msgpack:"system_cpu"`
	MaxRSS    int64             `msgpack:"max_rss"`
}

// Failed reports whether the process did not succeed.
func (e Exit) Failed() bool { return e.Code != 0 || e.Signal != 0 }

// ExitOf returns that of a process which has been waited for.
func ExitOf(state *os.ProcessState) Exit {
	exit := Exit{
		Code:      max(state.ExitCode(), 0),
		UserCPU:   protocol.Duration(state.UserTime().Microseconds()),
		SystemCPU: protocol.Duration(state.SystemTime().Microseconds()),
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Signal = int(status.Signal())
	}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		exit.MaxRSS = usage.Maxrss
		if runtime.GOOS != "darwin" { // which alone counts bytes
			exit.MaxRSS *= 1024
		}
	}
	return exit
}
