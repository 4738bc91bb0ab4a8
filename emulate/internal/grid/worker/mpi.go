package worker

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/pmi"
	"github.com/gridstage/gridstage/protocol"
)

// superviseRank is supervise for a rank of an MPI program. The rank talks to its worker
// over a socket that it inherits, and the workers meet at the grid, so none listens.
func (p *part) superviseRank(l *launch, r *api.Result) api.Verdict {
	ours, theirs, err := socketPair()
	if err != nil {
		return notStarted(err)
	}
	defer func() { _ = theirs.Close() }()
	l.files = []*os.File{theirs}
	l.env = append(l.env, "PMI_FD=3", "PMI_RANK="+strconv.Itoa(p.id.Rank), "PMI_SIZE="+strconv.Itoa(len(p.task.Peers)))

	running, ended := context.WithCancel(p.stopping)
	fences := &fences{conn: p.worker.conn, part: p.id, running: running, stopRepeating: func() {}}
	session := &pmi.Session{Name: fmt.Sprintf("gridstage-%d-%d", p.id.Job, p.id.Attempt), Hosts: p.task.Peers, Fence: fences.pass}
	served := make(chan error)
	go func() {
		err := session.Serve(ours)
		if running.Err() != nil {
			err = nil // the rank's end was the cause, and not the effect
		}
		_ = ours.Close()
		served <- err
	}()
	v := p.supervise(l, r)
	ended()
	_ = ours.Close()

	switch err := <-served; {
	case err != nil && v.State == protocol.Succeeded:
		return failure("%v", err)
	case err != nil:
		v.Reason += ": " + err.Error()
	case v.State == protocol.Succeeded && session.Began && !session.Finished:
		return failure("it exited without calling MPI_Finalize")
	case v.State == protocol.Succeeded && !session.Began && p.id.Rank == 0:
		_, _ = p.stderr.Load().WriteString("gridstage: this process never joined the other ranks; --mpi needs an MPI that speaks PMI-1, such as MPICH\n")
	}
	return v
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // or another job could inherit them
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(ends[0]), "pmi"), os.NewFile(uintptr(ends[1]), "pmi")
	defer func() { _ = file.Close() }()
	if ours, err = net.FileConn(file); err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// fences takes one rank through those of its program.
type fences struct {
	conn    *api.Conn
	part    api.PartID
	running context.Context
	reached int
	// stopRepeating ends the repetition of the last arrival.
	stopRepeating context.CancelFunc
}

func (f *fences) pass(own map[string]string) (map[string]string, error) {
	f.stopRepeating()
	f.reached++
	arrival := &api.Arrival{Part: f.part, Fences: f.reached, Values: own}
	for {
		link := f.conn.Link()
		fence, err := api.Fence.Call(f.running, f.conn, arrival)
		if err != nil {
			return nil, err
		}
		if fence.Open {
			ctx, cancel := context.WithCancel(f.running)
			f.stopRepeating = cancel
			go f.repeat(ctx, link, arrival)
			return fence.Values, nil
		}
	}
}

// repeat tells each new connection of an arrival. A grid that has restarted may have
// ranks at this fence which its predecessor had not answered yet.
func (f *fences) repeat(ctx, link context.Context, arrival *api.Arrival) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-link.Done():
		}
		link = f.conn.Link()
		_, _ = api.Fence.Call(ctx, f.conn, arrival) // this rank needs no answer
	}
}
