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
	case token.Listener:
		return listenersAccount
	}
	return "site:" + grant.Site
}

// makesCalls reports whether the bearer speaks to the grid through package api.
func makesCalls(grant api.Grant) bool {
	return grant.Role != token.Host && grant.Role != token.Bus && grant.Role != token.Listener
}

// Own returns the token that the grid itself has for a role, for use on this
// machine. It is not listed, and cannot be revoked.
func (s *Server) Own(role token.Role) token.Token {
	return s.token(api.Grant{ID: string(role), Role: role}, s.local)
}

func (s *Server) token(grant api.Grant, url string) token.Token {
	return token.Token{Grid: s.secrets.Grid, ID: grant.ID, Role: grant.Role, Site: grant.Site,
		Endpoint: bus.Endpoint{URL: url, Token: s.secrets.password(grant.ID), Pin: s.secrets.pin()}}
}

// Issue returns a token for the role, site and parent of grant. It is a new one,
// unless grant has the label of one that is still good. It expires no later than its parent.
func (s *Server) Issue(grant api.Grant) (token.Token, error) {
	if err := s.listenFor(grant); err != nil {
		return token.Token{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.secrets.Grants
	if i := slices.IndexFunc(before, func(old api.Grant) bool { return old.Label == grant.Label }); i >= 0 && grant.Label != "" {
		return s.token(before[i], s.public), nil
	}
	parent, ok := s.grant(grant.Parent)
	if !ok && grant.Parent != "" {
		return token.Token{}, api.ErrRefused // it was revoked during this call
	}
	if parent.Expires != "" && (grant.Expires == "" || grant.Deadline().After(parent.Deadline())) {
		grant.Expires = parent.Expires
	}
	grant.ID, grant.Issued = newID(), time.Now().UTC().Format(time.RFC3339)
	return s.token(grant, s.public), s.setGrants(append(slices.Clone(before), grant))
}

func (s *Server) setGrants(grants []api.Grant) error {
	next := *s.secrets
	next.Grants, next.Version = grants, versionFor(grants)
	if err := next.save(s.config.Dir); err != nil {
		return err
	}
	s.secrets.Grants = grants
	return nil
}

// Grants lists the tokens that are good, oldest first.
func (s *Server) Grants() []api.Grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.secrets.Grants), func(grant api.Grant) bool { return grant.Expired() })
}

// family splits grants into the one with an id and those that descend from it,
// and the rest.
func family(grants []api.Grant, id string) (members, rest []api.Grant) {
	in := map[string]bool{id: true}
	for _, grant := range grants { // a parent comes before its children
		in[grant.ID] = grant.ID == id || grant.Parent != "" && in[grant.Parent]
		if in[grant.ID] {
			members = append(members, grant)
		} else {
			rest = append(rest, grant)
		}
	}
	return members, rest
}

// Revoke withdraws a token and all that were issued with it, and closes their
// connections. Anyone but the owner can revoke only within their own family.
func (s *Server) Revoke(by api.Grant, id string) ([]api.Grant, error) {
	revoked, clients, err := s.withdraw(by, id)
	for _, client := range clients {
		_ = s.nats.DisconnectClientByID(client) // it may have gone already
	}
	return revoked, err
}

func (s *Server) withdraw(by api.Grant, id string) (revoked []api.Grant, clients []uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	allowed := s.secrets.Grants
	if by.Role != token.Owner {
		allowed, _ = family(allowed, by.ID)
	}
	if !slices.ContainsFunc(allowed, func(grant api.Grant) bool { return grant.ID == id }) {
		return nil, nil, badinput.Errorf("", 0, "no token that you may revoke has that id; gridstage token --list shows the ids")
	}
	revoked, rest := family(s.secrets.Grants, id)
	if err := s.setGrants(rest); err != nil {
		return nil, nil, err
	}
	for _, grant := range revoked {
		clients = append(clients, s.clients[grant.ID]...)
		delete(s.clients, grant.ID)
	}
	return revoked, clients, nil
}

// grant returns the good token with an id. The caller holds s.mu.
func (s *Server) grant(id string) (api.Grant, bool) {
	if role := token.Role(id); role == token.Owner || role == token.Host || role == token.Bus {
		return api.Grant{ID: id, Role: role}, true
	}
	if i := slices.IndexFunc(s.secrets.Grants, func(grant api.Grant) bool { return grant.ID == id }); i >= 0 {
		return s.secrets.Grants[i], !s.secrets.Grants[i].Expired()
	}
	return api.Grant{}, false
}

// An authenticator checks each new connection.
type authenticator struct{ *Server }

// Check implements server.Authentication.
func (a authenticator) Check(c server.ClientAuthentication) bool {
	user, account := a.admit(c)
	if user == nil {
		a.config.Log.Info("refused a connection without a good token", zap.Stringer("from", c.RemoteAddress()))
		return false
	}
	user.Account, _ = a.nats.LookupOrRegisterAccount(account)
	c.RegisterUser(user)
	return true
}

func (a authenticator) admit(c server.ClientAuthentication) (user *server.User, account string) {
	password := c.GetOpts().Token
	id, _, _ := strings.Cut(password, ".")
	if c.Kind() != server.CLIENT || subtle.ConstantTimeCompare([]byte(password), []byte(a.secrets.password(id))) != 1 {
		return nil, ""
	}
	if id == ownID {
		return &server.User{Username: id}, c.GetOpts().Name
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	grant, ok := a.grant(id)
	if !ok {
		return nil, ""
	}
	open := slices.DeleteFunc(a.clients[id], func(client uint64) bool { return a.nats.GetClient(client) == nil })
	a.clients[id] = append(open, c.GetID())
	user = &server.User{Username: id, ConnectionDeadline: grant.Deadline()}
	if grant.Role == token.Listener {
		user.Permissions = listenerPermissions()
	}
	if makesCalls(grant) {
		user.Permissions = &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{api.CallPrefix(id) + ".*"}},
			Subscribe: &server.SubjectPermission{Allow: []string{api.InboxPrefix(id) + ".>", api.AskPrefix(id) + ".*"}},
			Response:  &server.ResponsePermission{MaxMsgs: 1, Expires: slow},
		}
	}
	return user, accountOf(grant)
}
