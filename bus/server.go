// Package bus carries bytes between the processes of a grid, over NATS. It
// hides what NATS may do to them: lose, repeat, or refuse for their size. It
// does not know what the bytes mean.
package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const startTimeout = time.Minute

// Server is a nats-server inside this process.
type Server struct {
	nats   *server.Server
	secret string
}

// Embed starts a server on a free loopback port. Only its Endpoint has the
// secret that it asks of every client.
func Embed() (*Server, error) {
	secret := rand.Text()
	s, err := server.NewServer(&server.Options{
		Host:          "127.0.0.1",
		Port:          server.RANDOM_PORT,
		Authorization: secret,
		// A hundred processes that start at once on two cores are slow to log in.
		AuthTimeout: startTimeout.Seconds(),
		NoSigs:      true,
		NoLog:       true,
	})
	if err != nil {
		return nil, fmt.Errorf("embedded nats-server: %w", err)
	}
	s.Start()
	if !s.ReadyForConnections(startTimeout) {
		s.Shutdown()
		return nil, errors.New("embedded nats-server: it could not listen on 127.0.0.1")
	}
	return &Server{nats: s, secret: secret}, nil
}

// Endpoint returns what a client needs to connect.
func (s *Server) Endpoint() Endpoint { return Endpoint{URL: s.nats.ClientURL(), Token: s.secret} }

// Connect connects from inside this process, with no socket in between.
func (s *Server) Connect(name string) (*Conn, error) {
	return Connect(s.Endpoint(), name, nats.InProcessServer(s.nats))
}

// Close stops the server.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
