// Package bus carries bytes between the processes of a grid, over NATS. It
// hides what NATS may do to them: lose, repeat, or refuse for their size. It
// does not know what the bytes mean.
package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const startTimeout = time.Minute

// Server is a nats-server inside this process.
type Server struct {
	nats   *server.Server
	secret string

	// We listen in the server's place, so that its connections are our sockets.
	listener net.Listener
	relays   sync.WaitGroup
	hangUp   context.CancelFunc
}

// Embed starts a server on a free loopback port. Only its Endpoint has the
// secret that it asks of every client.
func Embed() (_ *Server, err error) {
	s := &Server{secret: rand.Text()}
	s.nats, err = server.NewServer(&server.Options{
		DontListen:    true,
		Authorization: s.secret,
		// A hundred processes that start at once on two cores are slow to log in.
		AuthTimeout: startTimeout.Seconds(),
		NoSigs:      true,
		NoLog:       true,
	})
	if err == nil {
		s.listener, err = (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("embedded nats-server: %w", err)
	}
	ctx, hangUp := context.WithCancel(context.Background())
	s.hangUp = hangUp
	s.nats.Start()
	if !s.nats.ReadyForConnections(startTimeout) {
		s.Close()
		return nil, errors.New("embedded nats-server: it did not start")
	}
	s.relays.Go(func() { s.accept(ctx) })
	return s, nil
}

func (s *Server) accept(ctx context.Context) {
	for ctx.Err() == nil {
		if conn, err := s.listener.Accept(); err == nil {
			s.relays.Go(func() { s.relay(ctx, newSocket(conn)) })
		} else if ctx.Err() == nil {
			time.Sleep(firstResend) // out of files, most likely
		}
	}
}

// relay joins a client to the server, until either of them or ctx ends.
func (s *Server) relay(ctx context.Context, client net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	inner, err := s.nats.InProcessConn()
	if err != nil {
		_ = client.Close()
		return
	}
	s.relays.Go(func() { pass(inner, client) })
	pass(client, inner)
}

// pass copies until either connection fails, and then closes to. The server writes
// a message in pieces. Each would wake the client, so pass waits for the newline that
// ends everything in NATS's protocol.
func pass(to, from net.Conn) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for held := 0; ; {
		n, err := from.Read(buffer[held:])
		held += n
		if err == nil && held < len(buffer) && !bytes.HasSuffix(buffer[:held], []byte("\n")) {
			continue
		}
		if _, writeErr := to.Write(buffer[:held]); err != nil || writeErr != nil {
			return
		}
		held = 0
	}
}

// Endpoint returns what a client needs to connect.
func (s *Server) Endpoint() Endpoint {
	return Endpoint{URL: "nats://" + s.listener.Addr().String(), Token: s.secret}
}

// Connect connects from inside this process, with no socket in between.
func (s *Server) Connect(name string) (*Conn, error) {
	return Connect(s.Endpoint(), name, nats.InProcessServer(s.nats))
}

// Close stops the server.
func (s *Server) Close() {
	s.hangUp()
	_ = s.listener.Close() // it fails only if it is closed already
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	s.relays.Wait()
}
