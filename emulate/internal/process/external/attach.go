package external

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An invitation is the file that tells a scheduler how to attach. Only its owner
// can read it, which keeps the machine's other users out.
type invitation struct {
	Version int `json:"version"`
	// It has either Host and Port, or the Path of a Unix socket.
	Host  string `json:"host,omitempty"`
	Port  int    `json:"port,omitempty"`
	Path  string `json:"path,omitempty"`
	Token string `json:"token"`
}

// A guest is a scheduler that has attached.
type guest struct{ halfCloser }

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func (g guest) release(time.Time) string {
	_ = g.Close() // there is nothing more to say to it
	return "closed the connection"
}

// accept waits for the first process that knows the token. Then the socket and
// the invitation go away.
func accept(ctx context.Context, spec *Scheduler) (link, error) {
	listener, err := net.Listen(spec.Network, spec.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot attach: %w", err)
	}
	defer func() { _ = listener.Close() }()
	path, token := spec.Attach, rand.Text()
	if err := invite(path, listener.Addr(), token); err != nil {
		return nil, fmt.Errorf("cannot attach: %w", err)
	}
	defer func() { _ = os.Remove(path) }()
	fmt.Fprintf(os.Stderr, "Waiting for scheduler %s to attach as %q says.\n", spec.Name, path)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if patience := spec.Patience; patience > 0 {
		defer time.AfterFunc(patience, cancel).Stop()
	}
	admitted := make(chan link)
	go func() {
		// Each has its own goroutine, so that a silent stranger delays nobody.
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go admit(ctx, guest{conn.(halfCloser)}, token, admitted)
		}
	}()
	select {
	case g := <-admitted:
		return g, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("did not attach within %v; it must connect as %s says, and send the token as its first line", spec.Patience, path)
	}
}

// admit passes g on if its first line is the token, and else hangs up.
func admit(ctx context.Context, g guest, token string, admitted chan<- link) {
	stop := context.AfterFunc(ctx, func() { _ = g.Close() })
	// What is left of the line is blank, and so is skipped like any blank line.
	said := make([]byte, len(token))
	_, err := io.ReadFull(g, said)
	if stop() && err == nil && subtle.ConstantTimeCompare(said, []byte(token)) == 1 {
		select {
		case admitted <- g:
			return
		case <-ctx.Done():
		}
	}
	_ = g.Close()
}

// invite makes the file appear whole, and never replaces another.
func invite(path string, addr net.Addr, token string) error {
	content := invitation{Version: version, Token: token}
	if tcp, ok := addr.(*net.TCPAddr); ok {
		content.Host, content.Port = tcp.IP.String(), tcp.Port
	} else {
		var err error
		if content.Path, err = filepath.Abs(addr.String()); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".invitation")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(json.NewEncoder(draft).Encode(content), draft.Close()); err != nil {
		return err
	}
	if err = os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it unless another run is waiting, or name another file", path)
	}
	return err
}
