package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// WatchdogCommand is the argument with which this program must call Watch.
const WatchdogCommand = "worker-watchdog"

// reportPatience is how long a watchdog tries to tell the grid of its worker's death.
const reportPatience = time.Minute

// A watchdog is a process that outlives its worker. To the grid, a dead worker
// looks like one that is cut off, whose jobs must be left alone for the grace.
// The watchdog knows better: it kills the jobs, and has them queued again at once.
//
// It writes a byte to its standard output when it is ready, and another for each
// signal to stop, which nobody sends it unless the whole process tree is to end.
type watchdog struct {
	cmd *exec.Cmd
	mu  sync.Mutex
	in  *json.Encoder
}

// A briefing comes first on the watchdog's standard input, where no other user
// can read the token. Then comes each process group that begins, and its negative
// when it ends.
type briefing struct {
	Token, Worker, Home string
	Engine              engine
}

// startWatchdog returns once the watchdog is safe from SIGTERM. It calls signalled
// if the watchdog gets that signal.
func startWatchdog(b briefing, signalled func()) (*watchdog, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: program, Args: []string{os.Args[0], WatchdogCommand}, Env: append(b.Engine.environment(), "GOMAXPROCS=1"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &watchdog{cmd: cmd, in: json.NewEncoder(stdin)}
	d.tell(b)
	notices := bufio.NewReader(stdout)
	if _, err := notices.ReadByte(); err != nil {
		return nil, cmp.Or(cmd.Wait(), err)
	}
	go func() {
		if _, err := notices.ReadByte(); err == nil {
			signalled()
		}
	}()
	return d, nil
}

func (d *watchdog) watch(group int)  { d.tell(group) }
func (d *watchdog) forget(group int) { d.tell(-group) }

func (d *watchdog) tell(value any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.in.Encode(value) // without a watchdog there is still the grace
}

func (d *watchdog) dismiss() {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait()
}

// Watch is the watchdog. It acts when its input ends, as that does however the
// worker dies.
func Watch(input io.Reader, output io.Writer) error {
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) // the worker may be dead when we write
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for {
			_, _ = output.Write([]byte{'\n'})
			<-signals
		}
	}()
	in := json.NewDecoder(input)
	var b briefing
	if err := in.Decode(&b); err != nil {
		return err
	}
	groups := map[int]bool{}
	var group int
	for in.Decode(&group) == nil {
		if group > 1 {
			groups[group] = true
		} else {
			delete(groups, -group)
		}
	}
	for group := range groups {
		SignalSession(group, syscall.SIGKILL)
	}
	if b.Token == "" {
		return nil // it is a Guard
	}
	if err := errors.Join(b.Engine.removeContainersOf(b.Worker), reportDeath(b)); err != nil {
		return err // the home stays, for the next worker to report
	}
	removeAll(b.Home)
	return nil
}

func reportDeath(b briefing) error {
	t, err := token.Parse(b.Token)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportPatience)
	defer cancel()
	conn, err := api.Dial(ctx, t, reportPatience)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = api.Leave.Call(ctx, conn, &api.Farewell{Worker: b.Worker, Why: "died"})
	return err
}
