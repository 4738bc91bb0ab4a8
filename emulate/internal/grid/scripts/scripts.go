// Package scripts runs the scripts of the stand-in for Slurm on this machine, and leaves no
// process of theirs behind. It does as it is told, and does not know what a job is.
package scripts

import (
	"context"
	"sync"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker"
)

// A Launch is all that is needed to run a script. Its paths are absolute.
type Launch struct {
	Text      []byte
	Args, Env []string
	// Path is where the text is kept meanwhile, in a folder that is the script's alone.
	Path                       string
	Dir, Stdin, Stdout, Stderr string
	Append                     bool
	Umask                      int
	// Node is the one that it is said to run on.
	Node string
}

// A Runner is safe for concurrent use.
type Runner struct {
	guard worker.Guard
	// killWait is the time between SIGTERM and SIGKILL.
	killWait time.Duration
	life     context.Context
	end      context.CancelFunc

	// mu is held to start a process, so that none starts once Close has begun.
	mu        sync.Mutex
	processes sync.WaitGroup
}

// NewRunner returns one that must be closed.
func NewRunner(killWait time.Duration) (*Runner, error) {
	guard, err := worker.StartGuard()
	if err != nil {
		return nil, err
	}
	r := &Runner{guard: guard, killWait: killWait}
	r.life, r.end = context.WithCancel(context.Background())
	return r, nil
}

// Close kills all scripts, and returns when they are gone.
func (r *Runner) Close() {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.processes.Wait()
	r.guard.Dismiss()
}

// A Script is one run of one.
type Script struct {
	signals chan signal
	// stopping ends with a stop as its cause.
	stopping context.Context
	stop     context.CancelCauseFunc
	exited   chan struct{}

	// These hold once exited is closed.
	exit standin.Exit
	err  error
}

type signal struct {
	number syscall.Signal
	all    bool
}

type stop struct {
	notice string
	kill   bool
}

func (s stop) Error() string { return s.notice }

// pendingSignals is how many a script may be sent before it has started.
const pendingSignals = 64

// Start runs a script as soon as another has exited, which may be nil. It calls prepare then.
func (r *Runner) Start(after *Script, prepare func() (*Launch, error)) *Script {
	s := &Script{signals: make(chan signal, pendingSignals), exited: make(chan struct{})}
	s.stopping, s.stop = context.WithCancelCause(context.Background())
	go func() {
		defer close(s.exited)
		if after != nil {
			<-after.exited
		}
		launch, err := prepare()
		if err == nil {
			s.exit, err = r.run(s, launch)
		}
		s.err = err
		if err != nil && !s.exit.Failed() {
			s.exit.Code = 1
		}
	}()
	return s
}

// Wait returns how the script has ended, and why it could not be started if that is so.
func (s *Script) Wait() (standin.Exit, error) {
	<-s.exited
	return s.exit, s.err
}

// Signal sends one to the script's own process, or to all its processes.
func (s *Script) Signal(number int, all bool) {
	select {
	case s.signals <- signal{syscall.Signal(number), all}:
	default: // signals that come faster than they are taken merge
	}
}

// Stop adds a notice to the script's errors, and ends its processes. With kill they get no
// SIGTERM first. Only the first call counts.
func (s *Script) Stop(notice string, kill bool) { s.stop(stop{notice, kill}) }
