package bus

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// A socket is a loopback connection that reads and writes without telling Go's
// scheduler, which is safe since neither call can block.
//
// An ordinary call wakes the scheduler's monitor thread if the process was idle.
// Ours are idle between any two rounds, and that thread took a third of a round.
type socket struct {
	net.Conn
	raw syscall.RawConn
}

// newSocket leaves all but loopback to the standard library. Between machines,
// the network takes far longer than the monitor.
func newSocket(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	if peer, ok := tcp.RemoteAddr().(*net.TCPAddr); !ok || !peer.IP.IsLoopback() {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	return &socket{conn, raw}
}

// monitored says that the monitor will wake within a second anyway. It must, to
// preempt an actor that computes for long: only then are heartbeats answered.
var monitored atomic.Bool

func transfer(trap, fd uintptr, b []byte) (int, syscall.Errno) {
	if monitored.CompareAndSwap(false, true) {
		// Woken this once, the monitor sleeps no longer than until the next timer.
		time.AfterFunc(time.Second, func() { monitored.Store(false) })
		n, _, errno := syscall.Syscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		return int(n), errno
	}
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	return int(n), errno
}

func (s *socket) Read(b []byte) (n int, err error) {
	var errno syscall.Errno
	err = s.raw.Read(func(fd uintptr) (done bool) {
		n, errno = transfer(syscall.SYS_READ, fd, b)
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0 && len(b) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s *socket) Write(b []byte) (n int, err error) {
	var errno syscall.Errno
	err = s.raw.Write(func(fd uintptr) (done bool) {
		for errno = 0; n < len(b) && errno == 0; {
			var sent int
			sent, errno = transfer(syscall.SYS_WRITE, fd, b[n:])
			if errno == 0 {
				n += sent
			}
		}
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError("write", errno)
	}
	return n, err
}
