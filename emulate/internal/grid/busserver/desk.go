package busserver

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// A desk is the grid's own connection to an account, at which it takes calls.
const deskID = "desk"

// Handler answers a call. Each runs in a goroutine of its own. An answer that is
// given to respond before the gate is closed still leaves.
type Handler func(caller api.Grant, method string, request []byte, respond func([]byte))

// Serve passes all calls to handler from now on.
func (g *Gate) Serve(handler Handler) error {
	g.desksMu.Lock()
	g.handler = handler
	g.desksMu.Unlock()
	err := g.openDesk(api.Grant{Role: token.Owner})
	for _, grant := range g.Grants() {
		err = errors.Join(err, g.openDesk(grant))
	}
	return err
}

// openDesk makes sure that the calls of a token's bearer are heard.
func (g *Gate) openDesk(grant api.Grant) error {
	g.desksMu.Lock()
	defer g.desksMu.Unlock()
	account, handler := accountOf(grant), g.handler
	if handler == nil || !makesCalls(grant) || g.desks[account] != nil {
		return nil
	}
	desk, err := nats.Connect("", nats.InProcessServer(g.server), nats.Name(account), nats.Token(g.secrets.password(deskID)),
		nats.Timeout(slow), nats.MaxReconnects(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return err
	}
	g.desks[account] = desk
	_, err = desk.Subscribe(api.CallPrefix("*")+".*", func(m *nats.Msg) {
		words := strings.Split(m.Subject, ".")
		g.mu.Lock()
		caller, ok := g.grant(words[1])
		g.mu.Unlock()
		// Permissions do not cover reply subjects. Unchecked, a caller could have
		// us publish to the inbox of another.
		if ok && accountOf(caller) == account && strings.HasPrefix(m.Reply, api.InboxPrefix(caller.ID)+".") {
			go handler(caller, words[2], m.Data, func(reply []byte) { _ = m.Respond(reply) }) // the caller asks again
		}
	})
	if err != nil {
		return err
	}
	return desk.Flush()
}

// Ask sends a request to a worker, which is named by its token's id, a dot, and
// its own name.
func (g *Gate) Ask(ctx context.Context, site, worker string, request []byte) ([]byte, error) {
	g.desksMu.Lock()
	desk := g.desks[accountOf(api.Grant{Role: token.Worker, Site: site})]
	g.desksMu.Unlock()
	if desk == nil {
		return nil, nats.ErrNoResponders
	}
	m, err := desk.RequestWithContext(ctx, api.AskPrefix(worker), request)
	if err != nil {
		return nil, err
	}
	return m.Data, nil
}
