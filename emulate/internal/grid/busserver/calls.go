package busserver

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// ownID logs in the grid's own connection to an account, on which it takes calls.
const ownID = "calls"

// connect returns a connection of the grid's own to an account.
func (s *Server) connect(account string) (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.Name(account), nats.Token(s.secrets.password(ownID)),
		nats.Timeout(slow), nats.MaxReconnects(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

// Handler answers a call. Each runs in a goroutine of its own. An answer that is
// given to respond before the server is closed still leaves.
type Handler func(caller api.Grant, method string, request []byte, respond func([]byte))

// Serve passes all calls to handler from now on.
func (s *Server) Serve(handler Handler) error {
	s.connsMu.Lock()
	s.handler = handler
	s.connsMu.Unlock()
	err := s.listenFor(api.Grant{Role: token.Owner})
	for _, grant := range s.Grants() {
		err = errors.Join(err, s.listenFor(grant))
	}
	return err
}

// listenFor makes sure that the calls of a token's bearer are heard.
func (s *Server) listenFor(grant api.Grant) error {
	s.connsMu.Lock()
	defer s.connsMu.Unlock()
	account, handler := accountOf(grant), s.handler
	if handler == nil || !makesCalls(grant) || s.conns[account] != nil {
		return nil
	}
	conn, err := s.connect(account)
	if err != nil {
		return err
	}
	s.conns[account] = conn
	_, err = conn.Subscribe(api.CallPrefix("*")+".*", func(m *nats.Msg) {
		words := strings.Split(m.Subject, ".")
		s.mu.Lock()
		caller, ok := s.grant(words[1])
		s.mu.Unlock()
		// Permissions do not cover reply subjects. Unchecked, a caller could have
		// us publish to the inbox of another.
		if ok && accountOf(caller) == account && strings.HasPrefix(m.Reply, api.InboxPrefix(caller.ID)+".") {
			go handler(caller, words[2], m.Data, func(reply []byte) { _ = m.Respond(reply) }) // the caller asks again
		}
	})
	if err != nil {
		return err
	}
	return conn.Flush()
}

// Ask sends a request to a worker, which is named by its token's id, a dot, and
// its own name.
func (s *Server) Ask(ctx context.Context, site, worker string, request []byte) ([]byte, error) {
	s.connsMu.Lock()
	conn := s.conns[accountOf(api.Grant{Role: token.Worker, Site: site})]
	s.connsMu.Unlock()
	if conn == nil {
		return nil, nats.ErrNoResponders
	}
	m, err := conn.RequestWithContext(ctx, api.AskPrefix(worker), request)
	if err != nil {
		return nil, err
	}
	return m.Data, nil
}
