package busserver

import (
	"crypto/subtle"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// The accounts that are not those of sites. The store has the server's default
// one, which is where JetStream is.
const (
	usersAccount  = "users"
	actorsAccount = "actors"
	storeAccount  = server.DEFAULT_GLOBAL_ACCOUNT
)

func accountOf(grant api.Grant) string {
	switch grant.Role {
	case token.Owner, token.User:
		return usersAccount
	case token.Host:
		return actorsAccount
	case token.Bus:
		return storeAccount
	}
	return "site:" + grant.Site
}

// makesCalls reports whether the bearer speaks to the grid through package api.
func makesCalls(grant api.Grant) bool { return grant.Role != token.Host && grant.Role != token.Bus }

// Own returns the token that the grid itself has for a role, for use on this
// machine. It is not listed, and cannot be revoked.
func (g *Gate) Own(role token.Role) token.Token {
	return g.token(api.Grant{ID: string(role), Role: role}, g.local)
}

func (g *Gate) token(grant api.Grant, url string) token.Token {
	return token.Token{Grid: g.secrets.Grid, ID: grant.ID, Role: grant.Role, Site: grant.Site,
		Endpoint: bus.Endpoint{URL: url, Token: g.secrets.password(grant.ID), Pin: g.secrets.pin()}}
}

// Issue returns a token for the role, site and parent of grant. It is a new one,
// unless grant has the label of one that is still good.
func (g *Gate) Issue(grant api.Grant) (token.Token, error) {
	if err := g.openDesk(grant); err != nil {
		return token.Token{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.secrets.Grants
	if i := slices.IndexFunc(before, func(old api.Grant) bool { return old.Label == grant.Label }); i >= 0 && grant.Label != "" {
		return g.token(before[i], g.public), nil
	}
	if _, ok := g.grant(grant.Parent); !ok && grant.Parent != "" {
		return token.Token{}, api.ErrRefused // it was revoked during this call
	}
	grant.ID, grant.Issued = newID(), time.Now().UTC().Format(time.RFC3339)
	return g.token(grant, g.public), g.setGrants(append(slices.Clone(before), grant))
}

func (g *Gate) setGrants(grants []api.Grant) error {
	next := *g.secrets
	next.Grants = grants
	if err := next.save(g.config.Dir); err != nil {
		return err
	}
	g.secrets.Grants = grants
	return nil
}

// Grants lists the tokens that are good, oldest first.
func (g *Gate) Grants() []api.Grant {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.secrets.Grants
}

// family splits grants into the one with an id and those that descend from it,
// and the rest.
func family(grants []api.Grant, id string) (members, rest []api.Grant) {
	in := map[string]bool{id: true}
	for _, grant := range grants { // a parent comes before its children
		if in[grant.ID] = grant.ID == id || grant.Parent != "" && in[grant.Parent]; in[grant.ID] {
			members = append(members, grant)
		} else {
			rest = append(rest, grant)
		}
	}
	return members, rest
}

// Revoke withdraws a token and all that were issued with it, and closes their
// connections. Anyone but the owner can revoke only within their own family.
func (g *Gate) Revoke(by api.Grant, id string) ([]api.Grant, error) {
	revoked, clients, err := g.withdraw(by, id)
	for _, client := range clients {
		_ = g.server.DisconnectClientByID(client) // it may have gone already
	}
	return revoked, err
}

func (g *Gate) withdraw(by api.Grant, id string) (revoked []api.Grant, clients []uint64, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	allowed := g.secrets.Grants
	if by.Role != token.Owner {
		allowed, _ = family(allowed, by.ID)
	}
	if !slices.ContainsFunc(allowed, func(grant api.Grant) bool { return grant.ID == id }) {
		return nil, nil, badinput.Errorf("", 0, "no token that you may revoke has that id; gridstage token --list shows the ids")
	}
	revoked, rest := family(g.secrets.Grants, id)
	if err := g.setGrants(rest); err != nil {
		return nil, nil, err
	}
	for _, grant := range revoked {
		clients = append(clients, g.clients[grant.ID]...)
		delete(g.clients, grant.ID)
	}
	return revoked, clients, nil
}

// grant returns the good token with an id. The caller holds g.mu.
func (g *Gate) grant(id string) (api.Grant, bool) {
	if role := token.Role(id); role == token.Owner || role == token.Host || role == token.Bus {
		return api.Grant{ID: id, Role: role}, true
	}
	if i := slices.IndexFunc(g.secrets.Grants, func(grant api.Grant) bool { return grant.ID == id }); i >= 0 {
		return g.secrets.Grants[i], true
	}
	return api.Grant{}, false
}

// A doorman checks each new connection.
type doorman struct{ *Gate }

// Check implements server.Authentication.
func (d doorman) Check(c server.ClientAuthentication) bool {
	user, account := d.admit(c)
	if user == nil {
		d.config.Log.Info("refused a connection without a good token", zap.Stringer("from", c.RemoteAddress()))
		return false
	}
	user.Account, _ = d.server.LookupOrRegisterAccount(account)
	c.RegisterUser(user)
	return true
}

func (d doorman) admit(c server.ClientAuthentication) (user *server.User, account string) {
	password := c.GetOpts().Token
	id, _, _ := strings.Cut(password, ".")
	if c.Kind() != server.CLIENT || subtle.ConstantTimeCompare([]byte(password), []byte(d.secrets.password(id))) != 1 {
		return nil, ""
	}
	if id == deskID {
		return &server.User{Username: id}, c.GetOpts().Name
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	grant, ok := d.grant(id)
	if !ok {
		return nil, ""
	}
	open := slices.DeleteFunc(d.clients[id], func(client uint64) bool { return d.server.GetClient(client) == nil })
	d.clients[id] = append(open, c.GetID())
	user = &server.User{Username: id}
	if makesCalls(grant) {
		user.Permissions = &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{api.CallPrefix(id) + ".*"}},
			Subscribe: &server.SubjectPermission{Allow: []string{api.InboxPrefix(id) + ".>", api.AskPrefix(id) + ".*"}},
			Response:  &server.ResponsePermission{MaxMsgs: 1, Expires: slow},
		}
	}
	return user, accountOf(grant)
}
