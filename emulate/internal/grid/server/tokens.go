package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// TokenFile asks for a token in a file. It is the same at each start, until it is revoked.
type TokenFile struct {
	Role token.Role
	Site string
	Path string
}

// ParseTokenFile reads user=FILE, host=FILE or site:NAME=FILE.
func ParseTokenFile(text string) (TokenFile, error) {
	role, path, _ := strings.Cut(text, "=")
	site, forWorkers := strings.CutPrefix(role, "site:")
	switch {
	case path != "" && forWorkers:
		return TokenFile{Role: token.Worker, Site: site, Path: path}, nil
	case path != "" && (role == string(token.User) || role == string(token.Host)):
		return TokenFile{Role: token.Role(role), Path: path}, nil
	}
	return TokenFile{}, badinput.Errorf("--write-token", 0, "give user=FILE, host=FILE or site:NAME=FILE, not %q", text)
}

// checkTokenFiles refuses a slip before the start has cost the grid an epoch.
func (c *Config) checkTokenFiles() error {
	for _, file := range c.TokenFiles {
		if file.Role != token.Worker {
			continue
		}
		if err := c.Scenario.CheckRealSite("--write-token", file.Site); err != nil {
			return err
		}
	}
	return nil
}

func (f TokenFile) label() string {
	return strings.TrimSuffix(string(f.Role)+":"+f.Site, ":") + "=" + f.Path
}

func writeToken(path string, t token.Token) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return badinput.Wrap(err)
	}
	return disk.WriteSecret(path, []byte(t.Text()+"\n"))
}

// realSites lists those that a worker has a token for.
func (g *grid) realSites() (sites []string) {
	for _, grant := range g.access.Grants() {
		if grant.Role == token.Worker {
			sites = append(sites, grant.Site)
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

func (g *grid) issue(grant api.Grant) (token.Token, error) {
	switch {
	case grant.Role == token.Worker:
		if err := g.Scenario.CheckRealSite("--site", grant.Site); err != nil {
			return token.Token{}, err
		}
	case grant.Role == token.Host && g.Bus.URL != "":
		// The rounds are on a bus whose users are not ours to make.
		return token.Token{Grid: g.access.Grid(), Role: token.Host, Endpoint: g.Bus.Renewed()}, nil
	}
	return g.access.Issue(grant)
}

func (g *grid) issueToken(_ context.Context, caller api.Grant, want *api.Grant) (*string, error) {
	grant := api.Grant{Role: want.Role, Parent: caller.ID, User: cmp.Or(want.User, caller.User), Expires: want.Expires}
	switch {
	case caller.User != "" && (want.Role != token.User || grant.User != caller.User):
		return nil, fmt.Errorf("refused: %s can ask only for more tokens of that name", caller.User)
	case grant.User != "" && (want.Role != token.User || !api.IsUserName(grant.User)):
		return nil, badinput.Errorf("--user", 0, "%q cannot name a user; use up to 99 letters, digits, dots, dashes and underscores", grant.User)
	case grant.Expires != "" && (want.Role != token.User || grant.Expired()):
		return nil, badinput.Errorf("--expires", 0, "only a user's token can expire, and not before the grid's present time")
	case want.Role == token.Worker:
		grant.Site = want.Site
	case want.Role == token.User, want.Role == token.Host && caller.Role == token.Owner:
	default:
		return nil, errors.New("refused: a user can ask for a user's or a worker's token, and only the grid's owner for a host's")
	}
	t, err := g.issue(grant)
	return new(t.Text()), err
}

func (g *grid) revokeToken(_ context.Context, caller api.Grant, id *string) (*[]api.Grant, error) {
	revoked, err := g.access.Revoke(caller, *id)
	for _, grant := range revoked {
		g.lockAndApply(state.Revoked{Token: grant.ID})
	}
	return &revoked, err
}

func (g *grid) listTokens(_ context.Context, caller api.Grant, _ *api.None) (*[]api.Grant, error) {
	hidden := func(grant api.Grant) bool { return caller.User != "" && grant.User != caller.User }
	return new(slices.DeleteFunc(g.access.Grants(), hidden)), nil
}
